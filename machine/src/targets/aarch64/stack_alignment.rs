//! aarch64's check of the stack pointer, which unicorn omits.
//!
//! Linux has the processor fault when `sp` is the base of an access and is not a multiple of 16.
//! Nearly every instruction that writes `sp` adds a multiple of 16 to it, so only the few others
//! get a hook after them. If that finds `sp` misaligned, the code ahead is searched for an access,
//! and so is each later block until `sp` is aligned again.

const SP: u32 = 31;

fn words(bytes: &[u8], start: u64) -> impl Iterator<Item = (u64, u32)> {
    (start..).step_by(4).zip(bytes.as_chunks().0.iter().map(|word| u32::from_le_bytes(*word)))
}

/// The addresses in `bytes`, at `start`, before which `sp` may have changed its remainder by 16.
pub fn checkpoints(bytes: &[u8], start: u64) -> impl Iterator<Item = u64> {
    words(bytes, start).filter(|(_, word)| may_change_alignment(*word)).map(|(at, _)| at + 4)
}

/// The first access through `sp` that runs before the next branch or checkpoint.
pub fn first_access(bytes: &[u8], start: u64) -> Option<u64> {
    let is_last = |word| accesses_stack(word) || may_change_alignment(word) || is_branch(word);
    let (address, word) = words(bytes, start).find(|(_, word)| is_last(*word))?;
    accesses_stack(word).then_some(address)
}

/// Whether this is a load or store whose base is `sp`. The processor does not check a prefetch.
fn accesses_stack(word: u32) -> bool {
    let is_literal = word & 0x3b00_0000 == 0x1800_0000;
    let is_atomic = word & 0x3b20_0c00 == 0x3820_0000;
    let is_prefetch = word & 0xfec0_0000 == 0xf880_0000 && !is_atomic;
    word & 0x0a00_0000 == 0x0800_0000 && word >> 5 & 31 == SP && !is_literal && !is_prefetch
}

fn may_change_alignment(word: u32) -> bool {
    let (target, base) = (word & 31, word >> 5 & 31);
    if word & 0x3fc0_0000 == 0x1100_0000 {
        // add or sub of an unshifted immediate.
        target == SP && (base != SP || word >> 10 & 15 != 0)
    } else if word & 0x3fc0_0000 == 0x1140_0000 {
        // The same with a multiple of 4096.
        target == SP && base != SP
    } else if word & 0x3fe0_0000 == 0x0b20_0000 {
        // add or sub of an extended register.
        target == SP
    } else if word & 0x1f80_0000 == 0x1200_0000 {
        // and, orr or eor of an immediate. `ands` writes the zero register.
        target == SP && word >> 29 & 3 != 3
    } else if word & 0x3a80_0000 == 0x2880_0000 {
        // A pair with write-back, whose offset counts in registers.
        let size_log = 2 + if word >> 26 & 1 == 1 { word >> 30 } else { word >> 31 };
        base == SP && (word >> 15 << size_log) & 15 != 0
    } else if word & 0x3b20_0400 == 0x3800_0400 {
        // One register with write-back.
        base == SP && word >> 12 & 15 != 0
    } else {
        // A vector structure with write-back.
        word & 0xbe80_0000 == 0x0c80_0000 && base == SP
    }
}

/// The group of branches and exceptions, less the system instructions that it also holds.
fn is_branch(word: u32) -> bool {
    word & 0x1c00_0000 == 0x1400_0000 && word >> 22 != 0x354
}
