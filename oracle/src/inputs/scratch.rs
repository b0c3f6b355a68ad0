//! Scratch memory and callbacks: what made-up addresses point to. All of it is added to the module,
//! so that a saved case needs nothing else.

use fastrand::Rng;
use phidiff_ir::{
    Constant, FuncId, Function, Global, GlobalId, Initializer, Lane, Linkage, Module, Scalar,
    Signature, Symbol, Target, Type,
};

use super::numbers::{Mood, Numbers};
use super::uses::Use;
use crate::harness_can_call;
use crate::reference::{MemoryMap, mask};

/// The size of each area.
const AREA_BYTES: u64 = 512;
/// Addresses point into this part of an area, which leaves room on both sides.
const LANDING_ZONE: std::ops::Range<u64> = 64..256;
/// The largest constant offset that gets an area long enough to stay in bounds all the way.
const MAX_LONG_AREA: i64 = 1 << 20;
/// The share of the words of each area of links that are addresses, in percent. An area of nothing
/// else takes any depth of indirection, and the zeros in the others end lists.
const LINK_DENSITIES: [u8; 3] = [100, 75, 40];
const MAX_CALLBACKS: usize = 8;

#[derive(Default)]
pub struct Scratch {
    areas: Vec<GlobalId>,
    long_area: Option<GlobalId>,
    callbacks: Vec<(Signature, FuncId)>,
}

/// Adds globals and functions under names that start with the name of the function under test.
pub struct Builder<'a> {
    pub module: &'a mut Module,
    pub target: Target,
    pub prefix: &'a str,
    pub numbers: &'a Numbers,
    pub random: &'a mut Rng,
}

impl Builder<'_> {
    pub fn build(mut self, of_params: &[Use], of_loads: &[(Type, Use)]) -> Scratch {
        let mut scratch = Scratch::default();
        let all_uses = || of_params.iter().chain(of_loads.iter().map(|(_, usage)| usage));
        for usage in all_uses() {
            if let Use::Call(signature) = usage {
                self.add_callback(&mut scratch, signature);
            }
        }
        if of_params.iter().all(|usage| matches!(usage, Use::Call(_))) {
            return scratch;
        }
        for mood in [Mood::Wild, Mood::Tame] {
            let area = self.add_area(AREA_BYTES);
            self.fill(area, Type::I32, |builder| builder.number(Scalar::I32, mood));
            scratch.areas.push(area);
        }
        let offsets = all_uses().filter_map(|usage| match usage {
            Use::Access { offset, .. } => Some(*offset).filter(|offset| *offset < MAX_LONG_AREA),
            Use::Call(_) => None,
        });
        let farthest = offsets.max().filter(|offset| *offset > LANDING_ZONE.end as i64 / 2);
        scratch.long_area = farthest.map(|offset| self.add_area(offset as u64 + AREA_BYTES));
        self.add_links(&mut scratch, of_loads);
        scratch
    }

    fn add_callback(&mut self, scratch: &mut Scratch, signature: &Signature) {
        let is_wanted =
            scratch.callback(signature).is_none() && scratch.callbacks.len() < MAX_CALLBACKS;
        if is_wanted && harness_can_call(self.target, signature) {
            let function = self.module.functions.push(Function {
                name: format!("{}.callback{}", self.prefix, scratch.callbacks.len()),
                linkage: Linkage::External,
                signature: signature.clone(),
                body: None,
                hints: Vec::new(),
                promises: Default::default(),
            });
            scratch.callbacks.push((signature.clone(), function));
        }
    }

    /// Adds areas whose words are the kind of address that the program loads.
    fn add_links(&mut self, scratch: &mut Scratch, of_loads: &[(Type, Use)]) {
        let Some((loaded, _)) = of_loads.iter().find(|(ty, _)| can_hold_address(*ty)) else {
            return;
        };
        let word = if loaded.is_ptr() { self.target.pointer_int() } else { *loaded };
        let links = LINK_DENSITIES.map(|density| (self.add_area(AREA_BYTES), density));
        scratch.areas.extend(links.map(|(area, _)| area));
        for (area, density) in links {
            self.fill(area, word, |builder| {
                let (_, usage) = of_loads[builder.random.usize(..of_loads.len())];
                let elsewhere = builder.random.choice(&scratch.areas).filter(|_| density < 50);
                let destination = elsewhere.copied().unwrap_or(area);
                match usage {
                    _ if builder.random.u8(..100) >= density => {
                        builder.number(word.element(), Mood::Tame)
                    }
                    Use::Call(signature) => scratch.callback(signature).unwrap_or(Lane::Bits(0)),
                    Use::Access { offset, .. } => address_in(
                        destination,
                        landing(builder.random, 8).wrapping_sub(wrapped(offset, word)),
                    ),
                }
            });
        }
    }

    /// A number for memory, where half of the tame ones are zero.
    fn number(&mut self, ty: Scalar, mood: Mood) -> Lane {
        let is_zero = mood == Mood::Tame && self.random.bool();
        Lane::Bits(if is_zero { 0 } else { self.numbers.pick(self.random, ty, mood) })
    }

    fn add_area(&mut self, size: u64) -> GlobalId {
        self.module.globals.push(Global {
            name: format!("{}.scratch{}", self.prefix, self.module.globals.len()),
            linkage: Linkage::External,
            ty: Type::array(Type::I8, size),
            initializer: Some(Initializer::Zero),
            read_only: false,
            align: Some(64),
            address_space: 0,
        })
    }

    fn fill(&mut self, area: GlobalId, word: Type, mut lane: impl FnMut(&mut Self) -> Lane) {
        let count = AREA_BYTES / self.target.store_size(word);
        let words =
            (0..count).map(|_| Initializer::Value(Constant::splat(word, lane(self)))).collect();
        let global = &mut self.module.globals[area];
        (global.ty, global.initializer) =
            (Type::array(word, count), Some(Initializer::Aggregate(words)));
    }
}

impl Scratch {
    fn callback(&self, signature: &Signature) -> Option<Lane> {
        let (_, function) = self.callbacks.iter().find(|(other, _)| other == signature)?;
        Some(Lane::Address { symbol: Symbol::Function(*function), offset: 0 })
    }

    /// A value of `width` bits for which `usage` finds memory or a function.
    pub fn satisfy(
        &self,
        usage: Use,
        width: u32,
        map: &MemoryMap,
        random: &mut Rng,
    ) -> Option<Lane> {
        let (offset, negated) = match usage {
            Use::Call(signature) => return self.callback(signature),
            Use::Access { offset, negated } => (wrapped(offset, Type::int(width as u16)), negated),
        };
        if let Some(area) = self.long_area.filter(|_| random.u8(..4) == 0) {
            return Some(address_in(area, LANDING_ZONE.start as i64));
        }
        let area = *random.choice(&self.areas)?;
        let align = [64, 16, 16, 8, 4, 1][random.usize(..6)];
        // An address that can do without an adjustment stays in bounds, as `inbounds` wants.
        let adjustment = if (-64..128).contains(&offset) && !negated { 0 } else { offset };
        let position = landing(random, align).wrapping_sub(adjustment);
        let number = map.address(area).wrapping_add_signed(position).wrapping_neg();
        Some(if negated {
            Lane::Bits(u128::from(number) & mask(width))
        } else {
            address_in(area, position)
        })
    }
}

pub fn can_hold_address(ty: Type) -> bool {
    matches!(ty, Type::I32 | Type::I64 | Type::PTR)
}

/// An offset as arithmetic in `word` sees it.
fn wrapped(offset: i64, word: Type) -> i64 {
    if word == Type::I32 { (offset as i32).into() } else { offset }
}

fn landing(random: &mut Rng, align: u64) -> i64 {
    (random.u64(LANDING_ZONE) / align * align) as i64
}

fn address_in(area: GlobalId, offset: i64) -> Lane {
    Lane::Address { symbol: Symbol::Global(area), offset }
}
