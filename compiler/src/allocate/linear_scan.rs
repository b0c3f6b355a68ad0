//! Linear scan with fixed registers, preferences and eviction.
//!
//! Intervals are taken in the order of their starts, and are never split. Each register keeps its
//! *holders*: the intervals given to it that have not ended, whether live or in a hole. When no
//! register is free, the lightest holders are evicted to their slots, unless the newcomer is
//! lighter still. Temporaries and fixed uses are infinitely heavy.

use cranelift_entity::EntityRef;
use smallvec::SmallVec;

use super::intervals::Segment;
use super::{Intervals, UsageTable};
use crate::mir::{Class, Function, Need, Register, RegisterSet, Var};
use crate::{Fault, Options, Pass};

/// Added to each interval's length, so that the shortest do not outweigh everything.
const LENGTH_BIAS: u32 = 24;

/// What the frame must know of an allocation.
#[derive(Clone, Copy, Default)]
pub struct Allocation {
    /// The registers that hold bytes.
    pub narrow: RegisterSet,
    /// The registers that hold anything else.
    pub wide: RegisterSet,
}

#[derive(Clone, Copy)]
struct Holder {
    var: Var,
    /// Its first segment that may not have ended.
    segment: Segment,
}

/// The interval being placed.
#[derive(Clone, Copy)]
struct Current {
    var: Var,
    first: Segment,
    class: Class,
}

struct Scan<'a> {
    function: &'a mut Function,
    usages: &'a UsageTable,
    intervals: &'a Intervals,
    options: &'a Options,
    allocatable: RegisterSet,
    holders: [SmallVec<[Holder; 8]>; Register::COUNT],
    /// A position up to which each register is known to be taken, to spare most looks at holders.
    taken_until: [u32; Register::COUNT],
}

/// Sets the register of each variable that gets one.
pub fn allocate_registers(
    function: &mut Function,
    usages: &UsageTable,
    intervals: &Intervals,
    options: &Options,
) -> Allocation {
    let (allocatable, (holders, taken_until)) = (function.allocatable(), Default::default());
    let mut scan = Scan { function, usages, intervals, options, allocatable, holders, taken_until };
    allocatable
        .complement()
        .iter()
        .for_each(|register| scan.taken_until[register as usize] = u32::MAX);
    for register in allocatable {
        let fixed = intervals.first(register.into());
        scan.holders[register as usize]
            .extend(fixed.map(|segment| Holder { var: register.into(), segment }));
    }
    let mut is_placed = vec![false; scan.function.vars.len()];
    is_placed[..Register::COUNT].fill(true);
    for var in intervals.starts() {
        if !std::mem::replace(&mut is_placed[var.index()], true) {
            scan.place(var);
        }
    }

    let mut allocation = Allocation::default();
    for (var, data) in &function.vars {
        if let Some(register) = data.register.filter(|_| intervals.first(var).is_some()) {
            *if data.class == Class::Byte {
                &mut allocation.narrow
            } else {
                &mut allocation.wide
            } |= register;
        }
    }
    allocation
}

impl Scan<'_> {
    fn place(&mut self, var: Var) {
        let first = self.intervals.first(var).expect("it has started");
        let current = Current { var, first, class: self.function.vars[var].class };
        let register = (self.preferred(current))
            .or_else(|| self.free_register(current, None))
            .or_else(|| self.evict_for(current));
        if let Some(register) = register {
            self.function.vars[var].register = Some(register);
            let taken_until = &mut self.taken_until[register as usize];
            *taken_until = first.end.max(*taken_until);
            self.holders[register as usize].push(Holder { var, segment: first });
        }
    }

    /// A register that would make a copy to or from the variable vanish.
    fn preferred(&mut self, current: Current) -> Option<Register> {
        if !self.options.runs(Pass::Preferences) {
            return None;
        }
        let usage = self.usages[current.var];
        if let Some(source) = usage.source.expand() {
            // A temporary that only stands in for a value can share the value's register.
            let need = |var| self.function.vars[var].need;
            let shares = usage.definitions == 1
                && need(current.var) == Need::Temporary
                && matches!(need(source), Need::Value | Need::Argument(_));
            if let Some(register) = self.register_of(source, current, shares.then_some(source)) {
                return Some(register);
            }
        }
        let destination = usage.destination.expand()?;
        let next = self.usages[destination].destination.expand();
        (self.register_of(destination, current, None))
            .or_else(|| self.register_of(next?, current, None))
            .or_else(|| {
                // Look for a register that the destination will be able to keep.
                let is_waiting = self.function.vars[destination].need != Need::Fixed;
                let later = self.intervals.first(destination).filter(|_| is_waiting)?;
                self.free_register(current, Some(later))
            })
    }

    /// The register of `other`, if `current` can have it.
    fn register_of(
        &mut self,
        other: Var,
        current: Current,
        sharer: Option<Var>,
    ) -> Option<Register> {
        let register = self.function.vars[other].register?;
        let has_form = current.class != Class::Byte
            || Register::WITH_BYTE_FORM.contains(register)
            || self.options.faults.contains(Fault::PreferenceWrongClass);
        if !has_form {
            return None;
        }
        self.expire(register, current.first.start);
        let is_short_sighted = self.options.faults.contains(Fault::FutureFixedIgnored);
        let is_harmless = |holder: &Holder| {
            let starts_later = holder.segment.start > current.first.start;
            Some(holder.var) == sharer
                || (is_short_sighted && holder.var == register.into() && starts_later)
        };
        self.conflicts(register, current.first).all(is_harmless).then_some(register)
    }

    /// A register that is free for `current`, and also for the interval that begins with `also`.
    fn free_register(&mut self, current: Current, also: Option<Segment>) -> Option<Register> {
        let Current { first, class, .. } = current;
        for &register in class.registers() {
            if self.taken_until[register as usize] > first.start {
                continue;
            }
            self.expire(register, first.start);
            let is_free = |segment| self.conflicts(register, segment).next().is_none();
            if is_free(first) && also.is_none_or(is_free) {
                return Some(register);
            }
        }
        None
    }

    fn evict_for(&mut self, current: Current) -> Option<Register> {
        current.class.registers().iter().for_each(|it| self.expire(*it, current.first.start));
        let cost = |register| {
            self.conflicts(register, current.first).map(|h| self.weight(h.var)).sum::<f32>()
        };
        let registers = current.class.registers().iter().filter(|r| self.allocatable.contains(**r));
        let costs = registers.map(|&register| (register, cost(register)));
        let (register, cost) = costs.min_by(|a, b| a.1.total_cmp(&b.1))?;
        let weight = self.weight(current.var);
        if cost >= weight {
            assert!(weight.is_finite(), "no register is left for a temporary");
            return None;
        }
        self.taken_until[register as usize] = 0;
        self.holders[register as usize].retain(|holder| {
            let conflicts = self.intervals.overlap(holder.segment, current.first);
            if conflicts {
                self.function.vars[holder.var].register = None;
            }
            !conflicts
        });
        Some(register)
    }

    /// What it is worth to keep the variable in a register, for each position that it takes up.
    fn weight(&self, var: Var) -> f32 {
        if matches!(self.function.vars[var].need, Need::Fixed | Need::Temporary) {
            return f32::INFINITY;
        }
        self.usages[var].weight / (self.intervals.length(var) + LENGTH_BIAS) as f32
    }

    /// Moves the register's holders on to `position`, and drops those that have ended.
    #[inline]
    fn expire(&mut self, register: Register, position: u32) {
        let holders = &mut self.holders[register as usize];
        let mut index = 0;
        while let Some(holder) = holders.get_mut(index) {
            if holder.segment.end > position {
                index += 1;
            } else if let Some(next) = self.intervals.after(holder.segment) {
                holder.segment = next;
            } else {
                holders.swap_remove(index);
            }
        }
    }

    #[inline]
    fn conflicts(&self, register: Register, first: Segment) -> impl Iterator<Item = &Holder> {
        let holders = self.holders[register as usize].iter();
        holders.filter(move |holder| self.intervals.overlap(holder.segment, first))
    }
}
