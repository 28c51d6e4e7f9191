use cart::discounted;

#[test]
fn discounts_have_limits() {
    assert_eq!(discounted(500, 0), Some(500));
    assert_eq!(discounted(500, 101), None);
}
