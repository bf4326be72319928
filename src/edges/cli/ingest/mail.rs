//! Mail, alone or in a mailbox. Each is a session, with its main headers and without its attachments.

use std::io::BufRead;

use chrono::DateTime;
use html2text::render::PlainDecorator;
use mail_parser::mailbox::mbox::MessageIterator;
use mail_parser::{Address, HeaderForm, HeaderValue, MessageParser, PartType};

use super::documents::text_of_html;
use super::reading::{Outcome, Reader};
use super::sources::Source;
use super::talk::{Naming, Talk};
use crate::base::dates::parse_date;
use crate::base::ids::digest;
use crate::base::text;

/// Gmail's export has these folders too.
const UNWANTED_LABELS: &str = "Spam Trash Bin Draft Drafts Papierkorb Entwurf Entwürfe Corbeille Brouillons Papelera Borradores \
    Cestino Bozze Lixeira Rascunhos Prullenbak Concepten";

pub fn is_mailbox(start: &[u8]) -> bool {
    let opening = String::from_utf8_lossy(&start[..start.len().min(400)]);
    opening.starts_with("From ")
        && text::pattern(r"^From \S+ +\w{3} \w{3} .*\d:\d\d.*\r?\n[\w-]+:").is_match(&opening)
}

impl Reader<'_> {
    /// An `.eml` file. It names its own encoding.
    pub fn single_mail(&mut self, source: &Source, bytes: &[u8]) -> Option<Talk> {
        let is_old_mac = !bytes.contains(&b'\n');
        let bytes: Vec<u8> =
            bytes.iter().map(|&byte| if is_old_mac && byte == b'\r' { b'\n' } else { byte }).collect();
        let mail = MessageParser::default().parse(&bytes)?;
        Some(self.dated(source, &mail, talk(&mail, &source.stem()?, Naming::Shared)?))
    }

    /// By a `Date` that is not spelled as the standard has it.
    fn dated(&mut self, source: &Source, mail: &mail_parser::Message, talk: Talk) -> Talk {
        let Some(written) = mail.header_raw("Date").filter(|_| talk.date.is_none()) else { return talk };
        let date = self.date_in_field(source, written).unwrap_or_else(|why| {
            self.warn(&source.path, why);
            None
        });
        talk.on(date)
    }

    pub fn mailbox(&mut self, source: &Source, input: impl BufRead) -> Outcome {
        let (mut count, mut unwanted) = (0, 0);
        for entry in MessageIterator::new(input) {
            count += 1;
            let entry = entry.map_err(|cause| format!("cannot be read as a mailbox ({cause})"))?;
            let mail = MessageParser::default().parse(entry.contents()).unwrap_or_default();
            let labels = mail.header_as("X-Gmail-Labels", HeaderForm::Text);
            let mut labels = labels.iter().filter_map(HeaderValue::as_text).flat_map(|all| all.split(','));
            if labels.any(|label| UNWANTED_LABELS.split_whitespace().any(|unwanted| unwanted == label.trim()))
            {
                unwanted += 1;
                continue;
            }
            let Some(mut talk) = talk(&mail, "mail", Naming::Own) else {
                self.fail(&source.path, format!("mail {count} has no sender"));
                continue;
            };
            let key = mail.message_id().map_or_else(
                || format!("{:?}{}", talk.began, text::one_line(&mail.body_text(0).unwrap_or_default())),
                str::to_owned,
            );
            talk.id = format!("mail-{}", &digest(&key)[..16]);
            let delivered = i64::try_from(entry.internal_date()).ok().filter(|time| *time > 0);
            talk.date = talk
                .date
                .or(delivered.and_then(|time| Some(DateTime::from_timestamp(time, 0)?.date_naive())));
            let talk = self.dated(source, &mail, talk);
            self.add(source, talk)?;
        }
        if unwanted > 0 {
            self.warn(&source.path, format!("{unwanted} mail(s) in spam, trash or drafts were left out"));
        }
        if count == 0 {
            Err("has no mail in UTF-8 or ASCII that starts with a `From ` line".into())
        } else {
            Ok(())
        }
    }
}

fn talk(mail: &mail_parser::Message, name: &str, naming: Naming) -> Option<Talk> {
    let names = |people: Option<&Address>| {
        let people = people.into_iter().flat_map(Address::iter);
        text::one_line(
            &Vec::from_iter(people.filter_map(|person| person.name().or(person.address()))).join(", "),
        )
    };
    let (from, to) = (names(Some(mail.from()?)), names(mail.to()));
    let copied = mail.cc().map(|people| format!("Cc: {}\n", names(Some(people)))).unwrap_or_default();
    let subject = text::one_line(mail.subject().unwrap_or_default());
    // The parser's own text of an HTML part runs lines and quotations together.
    let parts = mail.text_bodies().filter_map(|part| match &part.body {
        PartType::Html(html) => {
            text_of_html(html, PlainDecorator::new()).ok().or_else(|| Some(html.to_string()))
        }
        _ => part.text_contents().map(str::to_owned),
    });
    let body = Vec::from_iter(parts).join("\n");
    let words = format!("From: {from}\nTo: {to}\n{copied}Subject: {subject}\n\n{body}");
    let began = mail.date().map(mail_parser::DateTime::to_rfc3339);
    let date = began.as_deref().and_then(|time| parse_date(time).ok());
    Some(Talk { began: began.filter(|_| date.is_some()), ..Talk::new(name, naming, words).on(date) })
}
