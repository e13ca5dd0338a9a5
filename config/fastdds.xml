<?xml version="1.0" encoding="UTF-8"?>
<!--
  Fast DDS's default shared memory segment is 512 KB, less than one 640x480 frame, so best-effort images get lost.
  This profile has room for 4K frames. Start the camera driver and the recorder with FASTRTPS_DEFAULT_PROFILES_FILE
  (from Kilted on, FASTDDS_DEFAULT_PROFILES_FILE) set to this file.

  It names no network transport: one given here would stay open beside those that ROS_LOCALHOST_ONLY or
  FASTDDS_BUILTIN_TRANSPORTS choose. The first shared memory transport is the one that sends, and this one comes first.
-->
<profiles xmlns="http://www.eprosima.com/XMLSchemas/fastRTPS_Profiles">
  <transport_descriptors>
    <transport_descriptor>
      <transport_id>large_shm</transport_id>
      <type>SHM</type>
      <segment_size>67108864</segment_size>
      <port_queue_capacity>4096</port_queue_capacity>
    </transport_descriptor>
  </transport_descriptors>
  <participant profile_name="large_images" is_default_profile="true">
    <rtps>
      <userTransports>
        <transport_id>large_shm</transport_id>
      </userTransports>
    </rtps>
  </participant>
</profiles>
