//! phidiff's built-in Subzero-style x86-32 back end.
