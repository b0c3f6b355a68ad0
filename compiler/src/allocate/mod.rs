//! Register allocation: a survey of the variables, liveness, live intervals, and linear scan.

mod intervals;
mod linear_scan;
mod liveness;
mod survey;

pub use intervals::Intervals;
pub use linear_scan::{Allocation, allocate_registers};
pub use liveness::Liveness;
pub use survey::Survey;
