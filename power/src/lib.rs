//! Power sensors, a sampling thread, and energy over intervals of time.
