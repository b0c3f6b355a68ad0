//! The compilers that phidiff can test.
