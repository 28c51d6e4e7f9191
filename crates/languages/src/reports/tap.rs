//! The Test Anything Protocol, with subtests, and with several streams one after another.

use crate::Outcome;
use crate::output::strip_colour;
use crate::run::context::Context;
use crate::run::session::Session;

struct Point {
    depth: usize,
    titles: Vec<String>,
    outcome: Outcome,
    message: String,
}

#[derive(Default)]
struct Stream {
    points: Vec<Point>,
    planned: Option<usize>,
    counted: usize,
    /// tape names a test in a comment, and then gives a point for each assertion. They count as one test.
    heading: Option<String>,
    /// Whether the last point is one of that heading's.
    joining: bool,
    bailed: Option<String>,
}

pub(super) fn read(context: &Context, text: &str) -> Session {
    let mut session = Session::new("TAP report");
    let stream = Stream::parse(&strip_colour(text));
    match (stream.bailed, stream.planned) {
        (Some(why), _) => session.gaps.push(format!("bails out: {why}")),
        (_, None) => session.gaps.push("has no plan such as `1..5`, so it is cut off or is not TAP".into()),
        (_, Some(planned)) if planned != stream.counted => {
            session.gaps.push(format!("plans {planned} tests and shows {}", stream.counted));
        }
        _ => {}
    }
    for Point { titles, outcome, message, .. } in stream.points {
        // A harness makes each file a test, with the file's own as its subtests.
        let file = context.locate_upwards(&context.dir, &titles[0]);
        let titles = &titles[usize::from(file.is_some() && titles.len() > 1)..];
        session.test(file, titles.join(" > "), outcome, &message);
    }
    session
}

impl Stream {
    fn parse(text: &str) -> Self {
        let mut stream = Self::default();
        let (mut in_block, mut previous) = (false, "");
        // A point that opens a brace has its subtests after it, and is read when the brace closes.
        let mut open = Vec::new();
        let mut lines = text.lines().peekable();
        while let Some(mut line) = lines.next() {
            let is_deeper = |next: &&str| {
                next.trim() == "}" || next.len() - next.trim_start().len() > line.len() - line.trim_start().len()
            };
            if let Some(point) = line.strip_suffix(" {").filter(|point| {
                !in_block && regex!(r"^ *(not )?ok\b").is_match(point) && lines.peek().is_some_and(is_deeper)
            }) {
                open.push(point);
                continue;
            }
            let closes = |point: &mut &str| {
                line.trim_end().strip_suffix('}') == Some(&point[..point.len() - point.trim_start().len()])
            };
            line = open.pop_if(closes).unwrap_or(line);
            let (content, depth) = (line.trim(), line.len() - line.trim_start().len());
            let point = regex!(r"^(not )?ok(?: +\d+)?(?: +-)?(?: +(.*))?$").captures(content);
            if depth > 0 && (content == "---" || in_block && content == "...") {
                in_block = content == "---";
            } else if in_block && (depth > 0 || content.is_empty()) {
                stream.explain(content);
            } else if let Some(found) = point.filter(|_| depth % 4 == 0) {
                in_block = false;
                stream.point(depth, found.get(1).is_some(), found.get(2).map_or("", |text| text.as_str()));
            } else if let Some(plan) = regex!(r"^1\.\.(\d{1,9})\s*(#.*)?$").captures(line) {
                *stream.planned.get_or_insert(0) += plan[1].parse().unwrap_or(0);
                stream.heading = None;
            } else if let Some(why) = content.strip_prefix("Bail out!") {
                stream.bailed = Some(why.trim().into());
            } else if let Some(comment) = content.strip_prefix("# ").filter(|comment| !comment.starts_with("Subtest")) {
                if depth == 0 && (stream.heading.is_some() || previous == "TAP version 13") {
                    stream.head(comment);
                } else {
                    stream.explain(comment);
                }
            }
            previous = content;
        }
        stream
    }

    fn head(&mut self, comment: &str) {
        (self.heading, self.joining) = (Some(comment.trim_start_matches("TODO ").into()), false);
        if let Some(title) = comment.strip_prefix("SKIP ") {
            let titles = vec![title.into()];
            self.points.push(Point { depth: 0, titles, outcome: Outcome::Skipped, message: String::new() });
        }
    }

    fn point(&mut self, depth: usize, failed: bool, text: &str) {
        let directive = regex!(r"(?i)(?:^|\s)#\s*(?:(skip\w*|todo)\b|time=)(.*)$").captures(text);
        let title = text[..directive.as_ref().map_or(text.len(), |found| found.get_match().start())].trim();
        let (outcome, message) = match directive.filter(|found| found.get(1).is_some()) {
            // `not ok` is excused by a todo, and by nothing else.
            Some(found) if !failed || found[1].eq_ignore_ascii_case("todo") => (Outcome::Skipped, found[2].into()),
            _ if failed => (Outcome::Failed, self.heading.as_ref().map_or_else(String::new, |_| format!("{title}\n"))),
            _ => (Outcome::Passed, String::new()),
        };
        self.counted += usize::from(depth == 0);
        if let Some(test) = self.points.last_mut().filter(|_| self.joining && self.heading.is_some()) {
            if test.outcome == Outcome::Skipped || outcome.is_red() && !test.outcome.is_red() {
                (test.outcome, test.message) = (outcome, message);
            }
            return;
        }
        self.joining = true;
        let title = self.heading.clone().unwrap_or_else(|| title.replace("\\#", "#").replace("\\\\", "\\"));
        let title = if title.is_empty() { "(unnamed)".into() } else { title };
        // Subtests come before the point that sums them up, which stays only if it adds a failure of its own.
        let inner = self.points.iter().rev().take_while(|point| point.depth > depth).count();
        let first = self.points.len() - inner;
        let inner = &mut self.points[first..];
        for point in inner.iter_mut() {
            point.depth = depth;
            point.titles.insert(0, title.clone());
            if outcome == Outcome::Skipped {
                point.outcome = outcome;
            }
        }
        if inner.is_empty() || outcome.is_red() && !inner.iter().any(|point| point.outcome.is_red()) {
            self.points.push(Point { depth, titles: vec![title], outcome, message });
        }
    }

    fn explain(&mut self, line: &str) {
        if let Some(point) = self.points.last_mut().filter(|point| point.outcome.is_red()) {
            point.message.extend([line, "\n"]);
        }
    }
}
