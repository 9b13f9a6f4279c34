//! The OpenCL sources of wattmatch's engines, and their build options.
