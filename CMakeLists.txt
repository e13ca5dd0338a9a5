cmake_minimum_required(VERSION 3.21)
project(rose_ros)

find_package(ament_cmake REQUIRED)
find_package(ament_cmake_python REQUIRED)
find_package(rosidl_default_generators REQUIRED)
find_package(action_msgs REQUIRED)
find_package(builtin_interfaces REQUIRED)
find_package(geometry_msgs REQUIRED)
find_package(sensor_msgs REQUIRED)

file(GLOB interfaces CONFIGURE_DEPENDS RELATIVE ${CMAKE_CURRENT_SOURCE_DIR} msg/*.msg srv/*.srv action/*.action)
rosidl_generate_interfaces(${PROJECT_NAME} ${interfaces} DEPENDENCIES builtin_interfaces geometry_msgs sensor_msgs)
include(cmake/wheel_includes.cmake)

install(DIRECTORY config examples launch DESTINATION share/${PROJECT_NAME} PATTERN "__pycache__" EXCLUDE)

# The executables run on the venv that was active at build time, whichever Python `ros2 run` itself is on.
if(NOT DEFINED ROSE_PYTHON)
  if(DEFINED ENV{VIRTUAL_ENV})
    set(ROSE_PYTHON "$ENV{VIRTUAL_ENV}/bin/python")
  else()
    set(ROSE_PYTHON python3)
  endif()
endif()
function(install_executable name module destination)
  configure_file(cmake/executable.in executables/${name} @ONLY FILE_PERMISSIONS
    OWNER_READ OWNER_WRITE OWNER_EXECUTE GROUP_READ GROUP_EXECUTE WORLD_READ WORLD_EXECUTE)
  install(PROGRAMS ${CMAKE_CURRENT_BINARY_DIR}/executables/${name} DESTINATION ${destination})
endfunction()
install_executable(recorder rose_ros.nodes.recorder lib/${PROJECT_NAME})
install_executable(search rose_ros.nodes.search lib/${PROJECT_NAME})
install_executable(rose rose_ros.cli bin)

ament_export_dependencies(rosidl_default_runtime)
ament_package()

# rosidl has already called ament_python_install_package(${PROJECT_NAME}), and up to Kilted a second call clashes. So
# lay the hand-written files over the generated package, leaving out what an editable pip install generated among them.
# This comes last: from Lyrical on, ament_package() installs the generated package, with an empty __init__.py.
install(DIRECTORY ${PROJECT_NAME}/ DESTINATION ${PYTHON_INSTALL_DIR}/${PROJECT_NAME}
  PATTERN "__pycache__" EXCLUDE PATTERN "*.so" EXCLUDE
  # --symlink-install matches patterns against files alone.
  PATTERN "msg/*" EXCLUDE PATTERN "srv/*" EXCLUDE PATTERN "action/*" EXCLUDE)
