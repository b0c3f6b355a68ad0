//! What attributes and metadata do to a value that breaks them.

use phidiff_ir::Promises;

use crate::interpreter::arithmetic::pointer::near_offset;
use crate::interpreter::memory::{Access, Memory};
use crate::reference::{LaneValue, Reason};

/// Poisons the lanes that may break a promise, or stops the run where that is undefined behaviour.
#[inline]
pub fn enforce(
    memory: &Memory,
    promises: Option<&Promises>,
    width: u32,
    lanes: &mut [LaneValue],
) -> Result<(), Reason> {
    let Some(promises) = promises else { return Ok(()) };
    for lane in lanes {
        if !holds(memory, promises, width, *lane) {
            *lane = LaneValue::Poison;
        }
        let is_unknown = matches!(lane, LaneValue::Arbitrary | LaneValue::Poison);
        let access = Access { size: promises.dereferenceable, align: 1, writes: false };
        if promises.no_undef && is_unknown
            || access.size > 0 && memory.locate(*lane, access).is_err()
        {
            return Err(Reason::BrokenPromise);
        }
    }
    Ok(())
}

fn holds(memory: &Memory, promises: &Promises, width: u32, lane: LaneValue) -> bool {
    let is_non_null = || match (lane, lane.bits()) {
        (_, Some(bits)) => bits != 0,
        (LaneValue::Address { bits, .. }, None) => near_offset(bits, width).is_some(),
        _ => false,
    };
    let is_in_range = |bits| {
        promises.ranges.iter().any(|&(start, end)| match start <= end {
            true => (start..end).contains(&bits),
            false => !(end..start).contains(&bits),
        })
    };
    (!promises.non_null || is_non_null())
        && promises.align.is_none_or(|align| memory.is_aligned(lane, align.into()))
        && (promises.ranges.is_empty() || lane.bits().is_some_and(is_in_range))
}
