//! A ticket's title and criteria, read from its Markdown.

use pulldown_cmark::{Event, Options, Parser, Tag, TagEnd};
use serde::{Deserialize, Serialize};

use crate::without_escapes;

pub const MAX_TICKET_BYTES: usize = 256 << 10;
pub(crate) const MAX_CRITERIA: usize = 200;
const MAX_TITLE_CHARS: usize = 100;
const MAX_SLUG_BYTES: usize = 48;

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Ticket {
    pub title: String,
    pub text: String,
    /// Its checklist, or else its whole text. A plan may state other criteria: see [`crate::State::criteria`].
    pub criteria: Vec<String>,
}

#[derive(Debug, PartialEq, thiserror::Error)]
pub enum TicketError {
    #[error("the ticket is empty; say what should change, with a `- [ ]` line for each criterion")]
    Empty,
    #[error("the ticket is not UTF-8 text; save it as UTF-8 Markdown")]
    NotText,
    #[error("the ticket is larger than 256 KiB, the limit; move logs and data into files, or split it")]
    TooLarge,
    #[error("the ticket has {0} criteria, and the limit is {MAX_CRITERIA}; split it")]
    TooManyCriteria(usize),
}

impl Ticket {
    pub fn parse(bytes: &[u8]) -> Result<Self, TicketError> {
        if bytes.len() > MAX_TICKET_BYTES {
            return Err(TicketError::TooLarge);
        }
        let text = proofrun_config::decode(bytes).ok_or(TicketError::NotText)?;
        // Text from a terminal brings colour codes, and text from a page or a word processor no-break spaces. Either
        // would keep Markdown from seeing a heading or a checklist.
        let text = without_escapes(&text).replace(['\u{a0}', '\u{202f}'], " ");
        let text = text.trim_start_matches('\n').trim_end();
        let outline = Outline::read(text);
        let title = outline.title.filter(|_| text.contains(char::is_alphanumeric)).ok_or(TicketError::Empty)?;
        if outline.criteria.len() > MAX_CRITERIA {
            return Err(TicketError::TooManyCriteria(outline.criteria.len()));
        }
        let criteria = if outline.criteria.is_empty() { vec![text.trim().into()] } else { outline.criteria };
        Ok(Self { title: shorten(&title), text: text.into(), criteria })
    }

    /// The title as part of a branch name. Letters of any script are kept.
    pub fn slug(&self) -> String {
        let title = self.title.to_lowercase().replace(['\'', '’'], "");
        let mut slug = String::new();
        for word in title.split(|c: char| !c.is_alphanumeric()).filter(|word| !word.is_empty()) {
            if slug.is_empty() {
                slug.push_str(&word[..word.floor_char_boundary(MAX_SLUG_BYTES)]);
            } else if slug.len() + word.len() < MAX_SLUG_BYTES {
                slug.extend(["-", word]);
            } else {
                break;
            }
        }
        if slug.is_empty() { "ticket".into() } else { slug }
    }

    /// The ticket as a bug report, which is one criterion whatever boxes it has.
    pub fn into_report(self) -> Self {
        Self { criteria: vec![self.text.trim().into()], ..self }
    }

    pub fn checklist(&self) -> &[String] {
        if self.criteria == [self.text.trim()] { &[] } else { &self.criteria }
    }
}

/// What a ticket asks for. Ticking off its checklist, as people do once the work is there, changes none of that.
pub fn unticked(text: &str) -> String {
    text.replace(" [x] ", " [ ] ").replace(" [X] ", " [ ] ")
}

struct Outline {
    title: Option<String>,
    criteria: Vec<String>,
}

impl Outline {
    fn read(text: &str) -> Self {
        let options = Options::ENABLE_TASKLISTS | Options::ENABLE_YAML_STYLE_METADATA_BLOCKS;
        let mut criteria: Vec<String> = Vec::new();
        // For each list item that is open, the criterion that its text belongs to.
        let mut items: Vec<Option<usize>> = Vec::new();
        let (mut title, mut titled, mut in_metadata) = (String::new(), false, false);
        for (event, span) in Parser::new_ext(text, options).into_offset_iter() {
            let ends_line = matches!(
                event,
                Event::SoftBreak
                    | Event::HardBreak
                    | Event::Start(Tag::Item | Tag::CodeBlock(_))
                    | Event::End(TagEnd::Paragraph | TagEnd::Heading(_) | TagEnd::CodeBlock)
            );
            let piece = match event {
                Event::Start(Tag::MetadataBlock(_)) | Event::End(TagEnd::MetadataBlock(_)) => {
                    in_metadata = !in_metadata;
                    continue;
                }
                Event::TaskListMarker(_) => {
                    items.pop();
                    items.push(Some(criteria.len()));
                    criteria.push(String::new());
                    continue;
                }
                Event::Start(Tag::Item) => {
                    items.push(items.last().copied().flatten());
                    " ".into()
                }
                Event::End(TagEnd::Item) => {
                    items.pop();
                    continue;
                }
                Event::Text(piece) | Event::InlineHtml(piece) if !in_metadata => piece.to_string(),
                Event::Code(code) => format!("`{code}`"),
                // In a ticket about code, these marks are as often part of a name such as `__init__`.
                Event::Start(Tag::Emphasis) | Event::End(TagEnd::Emphasis) => text[span][..1].into(),
                Event::Start(Tag::Strong) | Event::End(TagEnd::Strong) => text[span][..2].into(),
                _ if ends_line => " ".into(),
                _ => continue,
            };
            if let Some(&Some(index)) = items.last() {
                criteria[index].push_str(&piece);
            }
            titled |= ends_line && !title.trim().is_empty();
            if !titled {
                title.push_str(&piece);
            }
        }
        Self {
            title: title.lines().map(one_line).find(|line| !line.is_empty()),
            criteria: criteria.iter().map(|text| one_line(text)).filter(|text| !text.is_empty()).collect(),
        }
    }
}

/// Collapses white space, so that the text can stand in a subject line or a table.
pub(crate) fn one_line(text: &str) -> String {
    let text = without_escapes(text);
    let words = text.split(|c: char| c.is_whitespace() || c.is_control()).filter(|word| !word.is_empty());
    words.collect::<Vec<_>>().join(" ")
}

pub(crate) fn shorten(line: &str) -> String {
    match line.char_indices().nth(MAX_TITLE_CHARS) {
        Some((end, _)) => format!("{}…", line[..end].rsplit_once(' ').map_or(&line[..end], |(head, _)| head)),
        None => line.into(),
    }
}
