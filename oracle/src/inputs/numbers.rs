//! Numbers that are worth trying: small ones, edges, and the program's own constants.

use std::collections::BTreeSet;

use fastrand::Rng;
use phidiff_ir::{Lane, Module, Scalar, Terminator, ValueData};

use crate::reference::{mask, signed};

const FLOAT_EDGES: [f64; 14] = [
    0.0,
    0.5,
    1.5,
    2.5,
    255.0,
    65_536.0,
    2_147_483_648.0,
    4_294_967_296.0,
    9_223_372_036_854_775_808.0,
    1e-40,
    f32::MAX as f64,
    f64::MIN_POSITIVE,
    f64::INFINITY,
    f64::NAN,
];

/// How one trial picks its numbers.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Mood {
    /// Small and positive, which suits every divisor, shift amount, length and trip count.
    Tame,
    /// Half tame, half wild.
    Mixed,
    Wild,
}

pub struct Numbers {
    integers: Vec<i128>,
    reals: Vec<f64>,
}

impl Numbers {
    pub fn new(module: &Module) -> Self {
        let (mut integers, mut reals) = (BTreeSet::new(), BTreeSet::new());
        for (_, body) in module.bodies() {
            for data in body.values.values() {
                let ValueData::Constant(constant) = data else { continue };
                for lane in &constant.lanes {
                    match (*lane, constant.ty.element()) {
                        (Lane::Bits(bits), Scalar::Int(width)) => {
                            integers.insert(signed(bits, width.into()))
                        }
                        (Lane::Bits(bits), Scalar::FLOAT) => {
                            reals.insert(f64::from(f32::from_bits(bits as u32)).to_bits())
                        }
                        (Lane::Bits(bits), Scalar::DOUBLE) => reals.insert(bits as u64),
                        _ => false,
                    };
                }
            }
            for block in body.blocks.values() {
                if let Terminator::Switch { cases, .. } = &block.terminator {
                    integers.extend(cases.iter().map(|(value, _)| *value as i128));
                }
            }
        }
        let reals = reals.into_iter().map(f64::from_bits).collect();
        Self { integers: integers.into_iter().collect(), reals }
    }

    /// The bits of one lane that is not a pointer.
    pub fn pick(&self, random: &mut Rng, ty: Scalar, mood: Mood) -> u128 {
        let is_tame = mood == Mood::Tame || mood == Mood::Mixed && random.bool();
        match ty {
            Scalar::FLOAT => (self.real(random, is_tame) as f32).to_bits().into(),
            Scalar::DOUBLE => self.real(random, is_tame).to_bits().into(),
            Scalar::Int(1) => random.bool().into(),
            Scalar::Int(width) if is_tame => random.u128(1..8) & mask(width.into()),
            Scalar::Int(width) => self.integer(random, width.into()) as u128 & mask(width.into()),
            Scalar::Ptr(_) => 0,
        }
    }

    fn integer(&self, random: &mut Rng, width: u32) -> i128 {
        let constant = |random: &mut Rng| random.choice(&self.integers).copied().unwrap_or(0);
        let nudge = random.i128(-1..=1);
        match random.u8(..10) {
            0 => nudge,
            1 => random.i128(-4..70),
            2 => (1_i128 << (width - 1)).wrapping_add(nudge),
            3 => (1_i128 << random.u32(..width)).wrapping_add(nudge),
            4 | 5 => constant(random),
            6 => constant(random).wrapping_add(nudge),
            7 => constant(random).wrapping_sub(constant(random).wrapping_mul(nudge)),
            _ => random.i128(..),
        }
    }

    fn real(&self, random: &mut Rng, is_tame: bool) -> f64 {
        if is_tame {
            return f64::from(random.u8(4..100)) / 4.0;
        }
        let magnitude = match random.u8(..4) {
            0 => FLOAT_EDGES[random.usize(..FLOAT_EDGES.len())],
            1 => return random.choice(&self.reals).copied().unwrap_or(1.0),
            _ => random.f64() * (1_u128 << random.u32(..70)) as f64,
        };
        if random.bool() { magnitude } else { -magnitude }
    }
}
