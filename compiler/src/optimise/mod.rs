//! The passes over the high-level IR.

mod address_modes;
mod allocas;
mod dead_code;
mod fusion;
mod loops;
mod phis;

pub use address_modes::infer_address_modes;
pub use allocas::merge_allocas;
pub use dead_code::remove_dead_code;
pub use fusion::{fold_loads, fuse_cmpxchg, fuse_compares, fuse_read_modify_write};
pub use loops::find_loop_depths;
pub use phis::lower_phis;
