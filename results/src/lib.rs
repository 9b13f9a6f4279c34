//! The records of a wattmatch run: storage, statistics and tables.
