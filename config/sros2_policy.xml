<?xml version="1.0" encoding="UTF-8"?>
<!--
  An SROS 2 policy for the nodes in the namespace /rose; docs/security.md says how to use it.
  Copy it, and change the lines marked EDIT to your robot's topics.
-->
<policy version="0.2.0">
  <enclaves>
    <enclave path="/rose/nodes">
      <profiles>
        <profile ns="/rose" node="recorder">
          <!-- EDIT: each camera and its depth, the camera_info beside them, and the pose_topic if you set one -->
          <topics subscribe="ALLOW">
            <topic>/camera/*</topic>
            <topic>/odom</topic>
          </topics>
          <topics subscribe="ALLOW">
            <topic>/clock</topic>
            <topic>/tf</topic>
            <topic>/tf_static</topic>
          </topics>
          <topics publish="ALLOW">
            <topic>clips</topic>
            <topic>sightings</topic>
            <topic>tracks</topic>
            <topic>/tf</topic>
            <topic>/diagnostics</topic>
            <topic>/parameter_events</topic>
            <topic>/rosout</topic>
          </topics>
          <!-- pause, resume, split, and those of every node -->
          <services reply="ALLOW">
            <service>~/*</service>
          </services>
        </profile>
        <profile ns="/rose" node="search">
          <!-- EDIT: the cameras that an object may be taught from -->
          <topics subscribe="ALLOW">
            <topic>/camera/*</topic>
          </topics>
          <topics subscribe="ALLOW">
            <topic>/clock</topic>
          </topics>
          <topics publish="ALLOW">
            <topic>markers</topic>
            <topic>picture</topic>
            <topic>/diagnostics</topic>
            <topic>/parameter_events</topic>
            <topic>/rosout</topic>
          </topics>
          <actions execute="ALLOW">
            <action>find_object</action>
          </actions>
          <services reply="ALLOW">
            <service>forget</service>
            <service>list_clips</service>
            <service>list_objects</service>
            <service>reject</service>
            <service>remove_object</service>
            <service>search</service>
            <service>show_object</service>
            <service>teach</service>
            <service>watch</service>
            <service>~/*</service>
          </services>
        </profile>
      </profiles>
    </enclave>
    <!-- May search and list, and so sees pictures and poses, but changes nothing -->
    <enclave path="/rose/reader">
      <profiles>
        <profile ns="/" node="rose_client_*">
          <actions call="ALLOW">
            <action>/rose/find_object</action>
          </actions>
          <services request="ALLOW">
            <service>/rose/list_clips</service>
            <service>/rose/list_objects</service>
            <service>/rose/search</service>
            <service>/rose/show_object</service>
          </services>
          <topics publish="ALLOW">
            <topic>/parameter_events</topic>
          </topics>
          <services reply="ALLOW">
            <service>~/get_type_description</service>
          </services>
        </profile>
      </profiles>
    </enclave>
    <!-- May also teach, reject, watch, forget, pause and set parameters -->
    <enclave path="/rose/operator">
      <profiles>
        <profile ns="/" node="rose_client_*">
          <services request="ALLOW">
            <service>/rose/*</service>
          </services>
          <topics subscribe="ALLOW">
            <topic>/diagnostics</topic>
            <topic>/rose/*</topic>
          </topics>
          <topics publish="ALLOW">
            <topic>/parameter_events</topic>
          </topics>
          <services reply="ALLOW">
            <service>~/get_type_description</service>
          </services>
        </profile>
      </profiles>
    </enclave>
  </enclaves>
</policy>
