/// The price after a discount, or `None` for a discount of more than 100%.
pub fn discounted(cents: i64, percent: i64) -> Option<i64> {
    (percent <= 100).then(|| cents - percent)
}
