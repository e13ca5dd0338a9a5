from rose_ros.cli import main

main()
