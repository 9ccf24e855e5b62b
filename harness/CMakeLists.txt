# The engine, lowest layer first. It knows no command.
add_subdirectory(base)
add_subdirectory(output)
add_subdirectory(model)
add_subdirectory(config)
add_subdirectory(results)
add_subdirectory(ranks)
add_subdirectory(backend)
add_subdirectory(measure)
