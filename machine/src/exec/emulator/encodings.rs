//! The aarch64 and riscv64 instructions that unicorn gets wrong and does not reject.

/// Whether unicorn aborts the process on translating this aarch64 instruction: the half-precision
/// `famax`, `famin` and `fscale`.
pub fn is_lethal_on_aarch64(word: u32) -> bool {
    word & 0x9fe0_fc00 == 0x0ec0_1c00 || word & 0xbfe0_fc00 == 0x2ec0_3c00
}

/// Whether this is `ldsmax` or `ldsmin` of less than 64 bits, which unicorn compares as unsigned.
pub fn is_miscomputed_on_aarch64(word: u32) -> bool {
    word & 0x3f20_ec00 == 0x3820_4000 && word >> 30 != 3
}

/// The address of the first aarch64 instruction that passes `test`, in `bytes` at `start`.
pub fn find_aarch64(bytes: &[u8], start: u64, test: fn(u32) -> bool) -> Option<u64> {
    let index = bytes.as_chunks().0.iter().position(|word| test(u32::from_le_bytes(*word)))?;
    Some(start + 4 * index as u64)
}

/// Whether unicorn silently skips this compressed riscv instruction, as it does those of Zcb.
pub fn is_skipped_on_riscv(parcel: u16) -> bool {
    parcel & 0xe003 == 0x8000 || parcel & 0xfc43 == 0x9c41
}

/// A riscv `fmin` or `fmax`. Given a signalling NaN, unicorn's gives a NaN and not the other operand.
#[derive(Clone, Copy)]
pub struct RiscvMinMax(u32);

impl RiscvMinMax {
    pub fn decode(bytes: &[u8]) -> Option<Self> {
        let word = u32::from_le_bytes(*bytes.first_chunk()?);
        (word & 0xfc00_607f == 0x2800_0053).then_some(Self(word))
    }

    /// `read` gives the bits of a floating register by its number.
    pub fn is_miscomputed(self, read: impl Fn(u32) -> u64) -> bool {
        let is_double = self.0 >> 25 & 1 != 0;
        let is_signalling = |bits: u64| match is_double {
            true => f64::from_bits(bits).is_nan() && bits >> 51 & 1 == 0,
            false => f32::from_bits(bits as u32).is_nan() && bits >> 22 & 1 == 0,
        };
        [15, 20].into_iter().any(|field| is_signalling(read(self.0 >> field & 31)))
    }
}

/// The offset and first 16 bits of each riscv instruction in `bytes`.
pub fn riscv_instructions(bytes: &[u8]) -> impl Iterator<Item = (usize, u16)> {
    let at =
        |offset: usize| Some((offset, u16::from_le_bytes(*bytes.get(offset..)?.first_chunk()?)));
    std::iter::successors(at(0), move |(offset, parcel)| {
        at(offset + if parcel & 3 == 3 { 4 } else { 2 })
    })
}
