//! How the bytes of a number lie in memory.

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum ByteOrder {
    Little,
    Big,
}

impl ByteOrder {
    /// The number that up to 16 bytes hold.
    #[inline]
    pub fn read(self, bytes: &[u8]) -> u128 {
        let mut wide = [0; 16];
        match self {
            Self::Little => {
                wide[..bytes.len()].copy_from_slice(bytes);
                u128::from_le_bytes(wide)
            }
            Self::Big => {
                wide[16 - bytes.len()..].copy_from_slice(bytes);
                u128::from_be_bytes(wide)
            }
        }
    }

    /// Fills up to 16 bytes with as many of the low bytes of `value`.
    #[inline]
    pub fn write(self, value: u128, bytes: &mut [u8]) {
        match self {
            Self::Little => bytes.copy_from_slice(&value.to_le_bytes()[..bytes.len()]),
            Self::Big => bytes.copy_from_slice(&value.to_be_bytes()[16 - bytes.len()..]),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::ByteOrder::*;

    #[test]
    fn a_narrow_number_keeps_its_low_bytes_in_either_order() {
        for (order, expected) in [(Little, [3, 2, 1]), (Big, [1, 2, 3])] {
            let mut bytes = [0; 3];
            order.write(0xff01_0203, &mut bytes);
            assert_eq!((bytes, order.read(&bytes)), (expected, 0x01_0203));
        }
    }
}
