//! What each operation makes of single lanes. Nothing here knows of registers or memory.

pub mod casts;
pub mod float;
pub mod integer;
pub mod intrinsics;
pub mod pointer;
#[cfg(test)]
mod tests;
