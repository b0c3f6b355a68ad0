//! Narrow accesses to neighbouring memory, which compilers merge into wide ones.

use phidiff_ir::{BinaryOp, CastOp, Type, Value};
use smallvec::SmallVec;

use crate::builder::Builder;
use crate::facts::fills_bytes;
use crate::numbers::width;
use crate::objects::{Contents, Place};
use crate::odds::ODDS;

/// One narrow part of a wide value.
#[derive(Clone, Copy)]
struct Piece {
    /// In bytes, from the start of the whole.
    offset: u32,
    /// In bits, within the wide value.
    position: u32,
}

impl Builder<'_> {
    pub(super) fn neighbours(&mut self) -> Option<()> {
        let whole = self
            .palette_type(|ty| ty.is_scalar() && ty.is_int() && fills_bytes(ty) && width(ty) > 8)?;
        let part = Some(self.machine_int()).filter(|part| width(*part) < width(whole))?;
        let size = self.size_of(whole);
        let place = Place::new(Contents::Integers, size, size.next_power_of_two());
        let (base, pieces) = (self.pointer(place), self.pieces(whole, part));
        let source = self.choices.flip().then(|| self.known(whole));
        let mut assembled = None;
        for Piece { offset, position } in pieces {
            let ptr = self.displace(base, offset.into(), place.after(offset, offset))?;
            let (ptr, distance) = (self.as_pointer(ptr)?, self.int(whole, position));
            if let Some(source) = source {
                let shifted = self.binary(BinaryOp::LShr, source, distance)?;
                let shifted = self.cast(CastOp::Trunc, shifted, part)?;
                let is_missed = self.choices.chance(ODDS.near_miss);
                let piece = if is_missed { self.known(part) } else { shifted };
                self.store_to(ptr, piece, self.size_of(part))?;
            } else {
                let piece = self.load_piece(ptr, part, distance)?;
                assembled = Some(
                    assembled.map_or(Some(piece), |rest| self.binary(BinaryOp::Or, rest, piece))?,
                );
            }
        }
        Some(())
    }

    fn load_piece(&mut self, ptr: Value, part: Type, distance: Value) -> Option<Value> {
        let loaded = self.load_from(ptr, part, self.size_of(part))?;
        if self.choices.chance(ODDS.near_miss) {
            self.overwrite();
        }
        let op = if self.choices.chance(ODDS.near_miss) { CastOp::SExt } else { CastOp::ZExt };
        let widened = self.cast(op, loaded, self.ty(distance))?;
        self.binary(BinaryOp::Shl, widened, distance)
    }

    /// Up to four pieces, in either byte order and in any order of access.
    fn pieces(&mut self, whole: Type, part: Type) -> SmallVec<[Piece; 4]> {
        let (count, is_reversed) = ((width(whole) / width(part)).min(4), self.choices.flip());
        let piece = |index| {
            let rank = if is_reversed { count - 1 - index } else { index };
            let index = if self.choices.chance(ODDS.near_miss) {
                self.choices.up_to(count - 1)
            } else {
                index
            };
            Piece { offset: index * width(part) / 8, position: rank * width(part) }
        };
        let mut pieces: SmallVec<[Piece; 4]> = (0..count).map(piece).collect();
        if self.choices.flip() {
            self.choices.shuffle(&mut pieces);
        }
        pieces
    }
}
