//! Turns bytes into a phidiff program and its inputs.
