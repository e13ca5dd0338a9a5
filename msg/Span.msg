builtin_interfaces/Time start
builtin_interfaces/Time end
