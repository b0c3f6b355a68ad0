//! What sets one case apart: its size, its features, its types and what it is crowded with.

use phidiff_ir::{Feature, FeatureSet, MAX_VECTOR_BITS, Scalar, Target, Type};

use crate::Settings;
use crate::choices::{Choices, Percent};
use crate::code::Snippet;
use crate::flow::Region;
use crate::numbers::width;
use crate::odds::ODDS;

#[derive(Clone, Copy)]
pub enum TypeKind {
    Int,
    Bool,
    OddInt,
    Float,
    Vector128,
    AnyVector,
    Mask,
}

pub struct Theme {
    pub target: Target,
    pub features: FeatureSet,
    pub size: usize,
    pub palette: Vec<Type>,
    pub branchiness: Percent,
    /// Only a kernel has any.
    pub uniformity: Option<Percent>,
    pub snippets: Vec<(Snippet, u32)>,
    pub regions: Vec<(Region, u32)>,
}

impl Theme {
    pub fn choose(choices: &mut Choices, settings: &Settings) -> Self {
        let (sizes, branchiness) = match settings.target.is_gpu() {
            true => (ODDS.kernel_sizes, ODDS.kernel_branchiness),
            false => (ODDS.sizes, ODDS.branchiness),
        };
        let (least, most) = choices.weighted(sizes);
        let mut theme = Self {
            target: settings.target,
            features: choose_features(choices, settings),
            size: choices.within(least..=most),
            palette: Vec::new(),
            branchiness: choices.pick(branchiness),
            uniformity: None,
            snippets: Vec::new(),
            regions: Vec::new(),
        };
        let count = if theme.is_tiny() { ODDS.tiny_palette_size } else { ODDS.palette_size };
        theme.palette = (0..choices.within(count)).map(|_| theme.any_type(choices)).collect();
        if !theme.is_tiny() {
            theme.palette.push(Type::I32);
        }
        if theme.is_kernel() {
            theme.uniformity = Some(choices.pick(ODDS.kernel_uniformity));
            theme.palette.truncate(1);
            theme.palette.extend([Type::I32, Type::I1, Type::I1]);
        }
        theme.weigh(choices);
        theme
    }

    fn weigh(&mut self, choices: &mut Choices) {
        for &(snippet, weight) in ODDS.snippets {
            let emphasis = match (snippet, choices.pick(ODDS.emphases)) {
                (Snippet::Idiom, emphasis) if self.is_tiny() => emphasis * ODDS.tiny_idiom_emphasis,
                (Snippet::Atomic, emphasis) if self.has(Feature::Rival) => {
                    emphasis.max(ODDS.rival_emphasis)
                }
                (Snippet::Arithmetic, emphasis) => emphasis.max(1),
                (_, emphasis) => emphasis,
            };
            if snippet.suits(self) {
                self.snippets.push((snippet, weight * emphasis));
            }
        }
        for &(region, weight) in ODDS.regions {
            let weight = weight * choices.pick(ODDS.emphases);
            if weight > 0 && self.has(region.needs()) {
                self.regions.push((region, weight));
            }
        }
    }

    pub fn is_tiny(&self) -> bool {
        self.size <= ODDS.tiny_size
    }

    pub fn is_kernel(&self) -> bool {
        self.features.contains(Feature::Kernels)
    }

    pub fn has(&self, features: impl Into<FeatureSet>) -> bool {
        self.features.is_superset(features.into())
    }

    pub fn allows(&self, ty: Type) -> bool {
        let fits = width(ty) * ty.lanes() as u32 <= MAX_VECTOR_BITS;
        fits && self.has(ty.features())
    }

    /// The type of addresses. A kernel's data lies in amdgcn's global address space.
    pub fn pointer(&self) -> Type {
        Scalar::Ptr(self.is_kernel().into()).into()
    }

    /// A type of numbers that the features allow.
    pub fn any_type(&self, choices: &mut Choices) -> Type {
        let mut tries = std::iter::repeat_with(|| choose_type(choices)).take(4);
        tries.find(|ty| self.allows(*ty)).unwrap_or(Type::I32)
    }
}

fn choose_features(choices: &mut Choices, settings: &Settings) -> FeatureSet {
    use Feature::*;
    let control = Branches | Loops | Irreducible | Phis | SiblingPhis | BoolPhis;
    let backbone = control | Loads | Stores | Gep | Shifts | Select | Vectors | I8 | I64;
    let (backbone, densities) = match settings.target.is_gpu() {
        true => (backbone | Undef, ODDS.kernel_densities),
        false => (backbone, ODDS.feature_densities),
    };
    let density = choices.pick(densities);
    let chosen: FeatureSet = (settings.features.iter())
        .filter(|feature| {
            choices.chance(match feature {
                Rival => ODDS.rival,
                _ if backbone.contains(*feature) => ODDS.backbone_feature,
                _ => density,
            })
        })
        .collect();
    let chosen = if settings.target.generates_rival() { chosen } else { chosen - Rival };
    if !settings.target.is_gpu() {
        return chosen - Kernels;
    }
    // The stack and functions have address spaces of their own there.
    let calls = OutsideCalls | IndirectCalls | InternalCalls;
    let addresses = Alloca | StackSave | PointerCasts | AddressInitializers;
    (chosen - calls - addresses) | (settings.features & Kernels)
}

fn choose_type(choices: &mut Choices) -> Type {
    const INTS: [Scalar; 4] = [Scalar::I32, Scalar::I8, Scalar::I16, Scalar::I64];
    const FLOATS: [Scalar; 2] = [Scalar::FLOAT, Scalar::DOUBLE];
    let element = |choices: &mut Choices| match choices.below(3) {
        0..2 => choices.pick(&INTS),
        _ => choices.pick(&FLOATS),
    };
    match choices.weighted(ODDS.types) {
        TypeKind::Int => choices.pick(&INTS).into(),
        TypeKind::Bool => Type::I1,
        TypeKind::OddInt => odd_int(choices).into(),
        TypeKind::Float => choices.pick(&FLOATS).into(),
        TypeKind::Vector128 => {
            let element = element(choices);
            Type::Vector(element, (128 / width(element.into())) as u16)
        }
        TypeKind::AnyVector => {
            let element = if choices.below(6) == 5 { odd_int(choices) } else { element(choices) };
            Type::Vector(element, lane_count(choices))
        }
        TypeKind::Mask => Type::Vector(Scalar::I1, lane_count(choices)),
    }
}

/// A width next to a register's, between two of them, or anywhere.
fn odd_int(choices: &mut Choices) -> Scalar {
    Scalar::Int(match choices.below(4) {
        0 => 128,
        1 => choices.pick(&[7, 9, 15, 17, 31, 33, 63, 65, 127]),
        2 => choices.pick(&[2, 3, 4, 24, 40, 48, 56, 72, 96]),
        _ => choices.within(2..=128) as u16,
    })
}

pub fn lane_count(choices: &mut Choices) -> u16 {
    match choices.below(4) {
        0..3 => choices.pick(&[2, 2, 4, 4, 4, 8, 8, 8, 16, 16, 32, 64]),
        _ => choices.pick(&[1, 1, 3, 3, 3, 5, 6, 7, 9, 12, 15, 17]),
    }
}
