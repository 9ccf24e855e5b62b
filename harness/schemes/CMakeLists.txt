file(GLOB schemes CONFIGURE_DEPENDS *.cpp)
add_layer(schemes ${schemes} REGISTERS USES cases)
