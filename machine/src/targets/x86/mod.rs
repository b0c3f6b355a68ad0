//! x86-32 and x86-64, which share their instructions and most of their record.

mod alignment;
mod instructions;
mod repairs;
mod unicorn;
pub(super) mod x86_32;
pub(super) mod x86_64;
mod x87;

#[cfg(all(target_arch = "x86_64", target_os = "linux"))]
pub use self::instructions::{decode, is_barrier, is_locked};
pub use self::x87::X87;

/// Round to nearest, with every exception masked, as a process starts.
pub const DEFAULT_X87_CONTROL: u16 = 0x37f;
pub const DEFAULT_MXCSR: u32 = 0x1f80;

/// The bits of EFLAGS that a process always has set.
pub const X86_FIXED_FLAGS: u64 = 0x202;

/// The x87 control word, the control bits of MXCSR and the direction flag, 16 bits apart.
pub const fn x86_modes(x87_control: u16, mxcsr: u32, flags: u64) -> u64 {
    x87_control as u64 | (mxcsr as u64 & 0xffc0) << 16 | (flags >> 10 & 1) << 32
}
