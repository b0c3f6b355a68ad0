//! phidiff's reference interpreter, loader, executors and comparison.
