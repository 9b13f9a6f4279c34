//! Charts and the HTML report of a wattmatch run.
