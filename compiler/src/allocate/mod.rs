//! Register allocation: the uses of the variables, liveness, live intervals, and linear scan.

mod intervals;
mod linear_scan;
mod liveness;
mod usage;

pub use intervals::Intervals;
pub use linear_scan::{Allocation, allocate_registers};
pub use liveness::Liveness;
pub use usage::UsageTable;
