//! The engines that wattmatch measures.
