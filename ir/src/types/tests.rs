use super::*;

#[test]
fn a_type_fits_in_a_register() {
    assert!(size_of::<Option<Type>>() <= 8);
}

#[test]
fn threads_agree_on_types_whatever_order_they_make_them_in() {
    let make = |length| Type::structure([Type::array(Type::int(300), length), Type::PTR], true);
    let backwards = std::thread::spawn(move || (0..200).rev().map(make).collect::<Vec<_>>());
    let mut backwards = backwards.join().unwrap();
    backwards.sort();
    assert_eq!(backwards, (0..200).map(make).collect::<Vec<_>>());
    assert_eq!(backwards[7].to_string(), "<{ [7 x i300], ptr }>");
}

#[test]
fn the_lanes_of_an_aggregate_are_those_of_its_fields() {
    let pair = Type::Vector(Scalar::FLOAT, 2).paired();
    let ty = Type::structure([Type::structure([], false), Type::array(pair, 2), Type::I64], false);
    let lanes: Vec<_> = (0..ty.lanes()).map(|lane| ty.lane_type(lane).to_string()).collect();
    assert_eq!(lanes.join(" "), "float float i1 i1 float float i1 i1 i64");
    assert_eq!([0, 1, 2].map(|field| ty.first_lane(field)), [0, 0, 8]);
    assert_eq!(ty.field(1).unwrap().fields().collect::<Vec<_>>(), [pair; 2]);
    assert!(pair.is_pair() && !ty.is_pair() && ty.holds_vector());
}
