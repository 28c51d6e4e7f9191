//! Which failures are worth another try, and how long to wait before it.

use std::io::ErrorKind;
use std::time::Duration;

use jiff::Timestamp;
use jiff::fmt::rfc2822::DateTimeParser;
use ureq::Error;
use ureq::http::HeaderMap;

/// Whether a server that answered this may answer otherwise later.
pub fn status_is_transient(status: u16) -> bool {
    matches!(status, 408 | 425 | 429 | 500 | 502..=504 | 520..=529)
}

/// Whether the network is at fault, rather than the request or a certificate.
pub fn error_is_transient(error: &Error) -> bool {
    match error {
        // rustls reports a certificate that it refuses as invalid data.
        Error::Io(error) => error.kind() != ErrorKind::InvalidData,
        Error::Timeout(_)
        | Error::HostNotFound
        | Error::ConnectionFailed
        | Error::ConnectProxyFailed(_)
        | Error::Protocol(_) => true,
        _ => false,
    }
}

/// The wait that the server asked for, by `Retry-After` (seconds or a date) or the finer `Retry-After-Ms`.
pub fn retry_after(headers: &HeaderMap, now: Timestamp) -> Option<Duration> {
    let header = |name| headers.get(name)?.to_str().ok().map(str::trim);
    let seconds = |text: &str, unit: f64| Duration::try_from_secs_f64(text.parse::<f64>().ok()? * unit).ok();
    if let Some(wait) = header("retry-after-ms").and_then(|text| seconds(text, 0.001)) {
        return Some(wait);
    }
    let text = header("retry-after")?;
    seconds(text, 1.0).or_else(|| {
        let time = DateTimeParser::new().parse_timestamp(text).ok()?;
        Some(time.duration_since(now).try_into().unwrap_or_default())
    })
}

/// The waits between the tries of one request. Copy it afresh for each.
#[derive(Clone, Copy, Debug)]
pub struct Backoff {
    retries: u32,
    next: Duration,
    longest: Duration,
}

impl Backoff {
    /// Allows `retries` waits, which double from `first` up to `longest`.
    pub const fn new(retries: u32, first: Duration, longest: Duration) -> Self {
        Self { retries, next: first, longest }
    }

    /// How long to wait now, given what the server `asked` for.
    ///
    /// `None` means give up: the retries are spent, or the server wants more than the longest wait.
    pub fn next_wait(&mut self, asked: Option<Duration>) -> Option<Duration> {
        self.retries = self.retries.checked_sub(1)?;
        let own = self.next.min(self.longest);
        self.next = own.saturating_mul(2);
        match asked {
            Some(asked) => (asked <= self.longest).then_some(asked),
            // Runs that failed together should not come back together.
            None => Some(own.mul_f64(0.75 + fastrand::f64() / 4.0)),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    const SECOND: Duration = Duration::from_secs(1);

    fn asked(name: &'static str, value: &str) -> Option<Duration> {
        let mut headers = HeaderMap::new();
        headers.insert(name, value.parse().unwrap());
        retry_after(&headers, "2015-10-21T07:28:00Z".parse().unwrap())
    }

    #[test]
    fn retry_after_is_read_in_each_of_its_forms() {
        assert_eq!(asked("retry-after", "7"), Some(7 * SECOND));
        assert_eq!(asked("retry-after-ms", "1500"), Some(SECOND * 3 / 2));
        assert_eq!(asked("retry-after", "Wed, 21 Oct 2015 07:29:00 GMT"), Some(60 * SECOND));
        assert_eq!(asked("retry-after", "Wed, 21 Oct 2015 07:00:00 GMT"), Some(Duration::ZERO));
    }

    #[test]
    fn a_senseless_retry_after_is_ignored() {
        for value in ["soon", "-3", "NaN", "inf", "1e400", ""] {
            assert_eq!(asked("retry-after", value), None, "{value}");
        }
    }

    #[test]
    fn waits_double_up_to_the_longest_and_then_run_out() {
        let mut backoff = Backoff::new(4, SECOND, 5 * SECOND);
        for full in [1, 2, 4, 5].map(|seconds| seconds * SECOND) {
            let wait = backoff.next_wait(None).unwrap();
            assert!(full * 3 / 4 <= wait && wait <= full, "{wait:?}");
        }
        assert_eq!(backoff.next_wait(None), None);
    }

    #[test]
    fn the_servers_wait_is_kept_exactly_or_not_at_all() {
        let mut backoff = Backoff::new(4, SECOND, 5 * SECOND);
        assert_eq!(backoff.next_wait(Some(3 * SECOND)), Some(3 * SECOND));
        assert_eq!(backoff.next_wait(Some(6 * SECOND)), None);
    }
}
