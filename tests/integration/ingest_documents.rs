//! `ingest` of notes, web pages and PDF files.

use crate::support::commands::{json_of, ok, run, write};
use crate::support::*;

const NOTE: &str = "---\ncuisine: Ligurian\nrating: 6\ncreated: 2024-05-02\n---\nAsk for the terrace.\n";

/// One page with one line of text.
fn pdf(line: &str) -> String {
    let page = format!("BT /F1 12 Tf 72 700 Td ({line}) Tj ET");
    let objects = [
        "<< /Type /Catalog /Pages 2 0 R >>".to_owned(),
        "<< /Type /Pages /Kids [3 0 R] /Count 1 >>".to_owned(),
        "<< /Type /Page /Parent 2 0 R /MediaBox [0 0 612 792] /Contents 4 0 R /Resources << /Font << /F1 5 0 R >> >> >>".to_owned(),
        format!("<< /Length {} >>\nstream\n{page}\nendstream", page.len()),
        "<< /Type /Font /Subtype /Type1 /BaseFont /Helvetica >>".to_owned(),
    ];
    let (mut file, mut table) = ("%PDF-1.4\n".to_owned(), "xref\n0 6\n0000000000 65535 f \n".to_owned());
    for (number, object) in (1..).zip(objects) {
        table.push_str(&format!("{:010} 00000 n \n", file.len()));
        file.push_str(&format!("{number} 0 obj\n{object}\nendobj\n"));
    }
    format!("{file}{table}trailer\n<< /Size 6 /Root 1 0 R >>\nstartxref\n{}\n%%EOF\n", file.len())
}

#[tokio::test]
async fn a_note_is_the_users_words_found_by_its_title_and_only_its_newest_version_counts() {
    let app = App::start(&[]);
    let user = app.user("ada");
    write(&app, "vault/Osteria Lupo.md", NOTE);
    write(&app, "vault/.obsidian/app.json", "{}");
    ok(&app, "ingest vault");
    assert_holds(&user.recall("Osteria Lupo").await, "## 2024-05-02\nUser: Osteria Lupo\n");
    user.post(
        "facts",
        json!({"content": "Likes the terrace", "session_id": "Osteria Lupo", "quote": "Ask for the terrace"}),
    )
    .await;

    write(&app, "vault/Osteria Lupo.md", NOTE.replace('\n', "\r\n"));
    assert_holds(&ok(&app, "ingest vault/Osteria␣Lupo.md"), "0 stored, 1 there already");
    for (old, new) in [("terrace", "cellar"), ("cellar", "terrace")] {
        write(&app, "vault/Osteria Lupo.md", NOTE.replace("terrace", new));
        assert_holds(&ok(&app, "ingest vault"), "1 replaced an older version");
        let recalled = user.recall("Osteria Lupo").await;
        assert_eq!((recalled.matches(new).count(), recalled.matches(old).count()), (1, 0), "{recalled}");
    }
    user.assert_sound();
}

#[tokio::test]
async fn notes_of_one_name_stay_apart_and_a_moved_one_is_known() {
    let app = App::start(&[]);
    write(&app, "vault/boat/index.md", "The hull is oak.");
    write(&app, "vault/house/index.md", "The roof is slate.");
    assert_holds(&ok(&app, "ingest vault"), "2 stored");
    std::fs::rename(app.folder.path().join("vault"), app.folder.path().join("moved")).unwrap();
    assert_holds(&ok(&app, "ingest moved"), "0 stored, 2 there already");
    write(&app, "moved/house/index.md", "The roof is thatch.");
    ok(&app, "ingest moved/house/index.md");
    let recalled = app.user("ada").recall("hull and roof").await;
    assert!(
        recalled.contains("oak") && recalled.contains("thatch") && !recalled.contains("slate"),
        "{recalled}"
    );
}

#[tokio::test]
async fn what_was_erased_from_a_note_stays_erased_in_its_next_version() {
    let app = App::start(&[]);
    let user = app.user("ada");
    write(&app, "Health.md", "My doctor is called Quillfeather, and is kind.\n");
    write(&app, "Debts.md", "I owe Brackenridge money.\n");
    ok(&app, "ingest Health.md Debts.md");
    user.post("forget", json!({"text": "Quillfeather"})).await;
    user.post("forget", json!({"session_id": "Debts"})).await;
    assert_holds(&ok(&app, "ingest Health.md"), "0 stored");
    write(&app, "Health.md", "My doctor is called Quillfeather, and is kind.\nI see her in May.\n");
    write(&app, "Debts.md", "I owe Brackenridge money.\nIt is due in May.\n");
    assert_holds(&ok(&app, "ingest Health.md Debts.md"), "1 were forgotten, and stay so");
    assert_holds(&user.recall("doctor").await, "I see her in May");
    app.assert_nowhere("quillfeather");
    app.assert_nowhere("brackenridge");
}

#[tokio::test]
async fn a_note_that_was_stored_as_plain_text_is_replaced_and_a_namesake_session_is_not() {
    let app = App::start(&[]);
    let user = app.known_user("ada").await;
    user.session("Osteria Lupo", "2024-05-02", NOTE).await;
    assert_holds(&user.recall("terrace").await, "User: ---\n");
    user.session("Boat", "2024-05-02", "User: My kayak is orange.").await;
    write(&app, "Osteria Lupo.md", NOTE.replace("terrace", "cellar"));
    write(&app, "Boat.md", "The hull is oak.");
    assert_eq!(json_of(&app, "ingest Osteria␣Lupo.md Boat.md")["replaced"], json!(["Osteria Lupo"]));
    assert_holds(&user.recall("kayak").await, "orange");
}

#[tokio::test]
async fn a_pdf_or_a_page_gives_its_text_as_a_documents_and_other_files_are_refused() {
    let app = App::start(&[]);
    let user = app.user("ada");
    write(&app, "lease.pdf", pdf("I am the landlord of Elm Street"));
    write(
        &app,
        "post.html",
        "<html><head><style>p {color: red}</style><script>var x</script></head><p>I sail &amp; <b>row</b></p></html>",
    );
    ok(&app, "ingest lease.pdf post.html");
    assert_eq!(
        user.get("sessions/post").await["session"]["transcript"],
        "Other (document): post\nI sail & row\n"
    );
    let fact = json!({"content": "Is a landlord", "session_id": "lease", "quote": "I am the landlord of Elm Street"});
    assert_eq!(user.post("facts", fact).await["fact"]["source"], "quoted");

    for (name, content, why) in [
        ("scan.pdf", pdf(""), "scan.pdf: has no text"),
        ("cut.pdf", pdf("Hi")[..200].to_owned(), "cut.pdf: cannot be read as a PDF file"),
        ("fontless.pdf", pdf("Hi").replace("/F1 12", "/F9 12"), "fontless.pdf: cannot be read as a PDF file"),
        ("minutes.docx", "PK\u{3}\u{4}\u{14}\0".to_owned(), "minutes.docx: is not UTF-8 text"),
        ("letter.rtf", r"{\rtf1 Hi}".to_owned(), "letter.rtf: is rich text"),
    ] {
        write(&app, name, content);
        let (succeeded, printed) = run(&app, &format!("ingest {name}"));
        assert!(!succeeded && printed.contains(why) && !printed.contains("panicked"), "{printed}");
    }
}

#[tokio::test]
async fn a_note_is_forgotten_in_all_its_versions_and_stays_so_when_it_is_moved() {
    let app = App::start(&[]);
    let user = app.known_user("ada").await;
    user.session("todo", "2024-01-01", "User: I must feed the newts.").await;
    user.post("forget", json!({"session_id": "todo"})).await;
    for sum in ["90", "95"] {
        write(&app, "a/todo.md", format!("I owe Brackenridge money.\nIt is {sum} pounds."));
        assert_holds(&ok(&app, "ingest a"), "1 stored");
    }
    user.post("forget", json!({"session_id": "todo~3"})).await;
    std::fs::rename(app.folder.path().join("a"), app.folder.path().join("b")).unwrap();
    assert_holds(&ok(&app, "ingest b"), "1 were forgotten");
    app.assert_nowhere("brackenridge");
}

#[tokio::test]
async fn text_with_labels_is_a_note_unless_people_talk_in_it() {
    let app = App::start(&[]);
    for (text, speakers) in [
        ("Pancakes\nServes: 4\nBatter: flour\nTopping: I am allergic to nuts", json!(["User"])),
        ("A long day.\nMum: called twice\nI decided to quit.", json!(["User"])),
        ("Call\nJo: I moved.\nAda: Did you?", json!(["Ada", "Jo", "User"])),
    ] {
        write(&app, "text.txt", text);
        assert_eq!(json_of(&app, "ingest text.txt --dry-run")["sessions"][0]["speakers"], speakers);
    }
    for rent in ["950", "700"] {
        write(&app, "plan.txt", format!("Rent: {rent} euros\nCar: sell it"));
        ok(&app, "ingest plan.txt");
    }
    assert_lacks(&app.user("ada").recall("euros").await, "950");
    write(&app, "tom.txt", "١٤/٨/٢٠٢٥، ٦:٠١ م - Tom: Hi\n١٤/٨/٢٠٢٥، ٦:٠٢ م - Ada: Hello\n");
    assert!(!run(&app, "ingest tom.txt").0);
}

#[tokio::test]
async fn mail_in_html_keeps_its_lines_and_its_quotations() {
    let app = App::start(&[]);
    let body = "<div>I pay 12</div><div>34 is my flat</div><blockquote>I have diabetes.</blockquote>";
    write(&app, "jo.eml", format!("From: Jo <jo@example.org>\nContent-Type: text/html\n\n{body}"));
    ok(&app, "ingest jo.eml");
    let session = app.user("ada").get("sessions/jo").await["session"].take();
    let transcript = session["transcript"].as_str().unwrap();
    ["I pay 12\n34 is my flat\n", "\n> I have diabetes."]
        .iter()
        .for_each(|words| assert_holds(transcript, words));
}

#[test]
fn a_files_own_date_is_read_in_other_spellings_or_pointed_out() {
    let app = App::start(&[]);
    for (name, text) in [
        ("a.eml", "From: jo@example.org\nDate: Fri, 15 Mar 2024 10:00 EST\n\nHi"),
        ("a.eml", "From: jo@example.org\nDate: Fri Mar 15 10:00:00 2024\n\nHi"),
        ("a.md", "---\ncreated: 1710500000000\n---\nI row"),
        ("a.md", "+++ \ndate = \"2024-03-15T10:00:00Z\"\n+++\nI row"),
    ] {
        write(&app, name, text);
        assert_eq!(
            json_of(&app, &format!("ingest {name} --dry-run"))["sessions"][0]["date"],
            "2024-03-15",
            "{text}"
        );
    }
    write(&app, "a.md", "---\ndate: last spring\n---\nI row");
    assert_holds(&ok(&app, "ingest a.md --dry-run"), r#"its date "last spring" cannot be read"#);
    write(&app, "tom.txt", "14/8/68 18:01 - Tom: Hi\n");
    assert_holds(&run(&app, "ingest tom.txt --dry-run").1, "2068-08-14 is more than 2 days after today");
}

#[test]
fn a_markdown_file_is_the_users_note_unless_its_labels_talk() {
    let app = App::start(&[]);
    for (text, count) in [
        ("User: ada\nHost: attic\nSystem: Debian 12\nModel: HP Microserver\n\nI back it up on Sundays.", 1),
        ("Doctor: Dr Ek in Ely\nAssistant: Pat\n\nI go monthly.", 1),
        ("Make: Volvo\nYear: 2012\n\nI bought it from my uncle.", 1),
        ("Squat: 3x5 at 80\nBench: 3x5 at 60\nSquat: 3x5 at 85\nBench: 3x5 at 62\nI hurt my shoulder.", 1),
        ("From: London\nTo: Lisbon\nDate: 20 August 2025\n\nI need a wheelchair.", 1),
        ("2025-08-02 09:10 - Weight: 96kg\n2025-08-03 09:10 - Knee: sore\nI felt it on the stairs.", 1),
        ("Q: Why us?\nA: I like your boats.", 1),
        ("User: write a poem\nAssistant: Roses are red\n# One\n# Two", 2),
        ("Jo: I moved.\nAda: Did you?", 2),
    ] {
        write(&app, "note.md", text);
        let speakers = json_of(&app, "ingest note.md --dry-run")["sessions"][0]["speakers"].take();
        assert!(
            speakers.as_array().unwrap().len() == count && (count > 1 || speakers[0] == "User"),
            "{text}: {speakers}"
        );
    }
}

#[test]
fn a_meeting_that_was_saved_as_markdown_is_no_note() {
    let app = App::start(&[]);
    let notes = "* A point\n".repeat(50);
    write(
        &app,
        "sync.md",
        format!(
            "Mar 15, 2024\n## Sync\n{notes}### 00:00:00\n\n**Jo Ek:** Budget is done.\n**Raj Patel:** Hiring is next.\n"
        ),
    );
    let session = json_of(&app, "ingest sync.md --dry-run")["sessions"][0].take();
    assert_eq!(
        [&session["date"], &session["speakers"]],
        [&json!("2024-03-15"), &json!(["Jo Ek", "Other", "Raj Patel"])]
    );
}

/// `FUZZ_ROUNDS=30000` makes the long run.
#[test]
fn any_mangled_file_is_read_or_named() {
    let samples = [
        ("md", NOTE.to_owned()),
        ("pdf", pdf("I row")),
        ("html", "<html><title>Boats</title><body><h1>Oars</h1><table><tr><td>I row &amp; sail</td></tr></table><ol start=3><li>é</ol>".into()),
        ("txt", "[13/02/2024, 10:02:11] Ada: I row\nand sail\n[14/02/2024, 9:00:00 PM] Bo: é <Media omitted>\n".into()),
        ("txt", "Ada Byron  0:04\nI row.\n\nBo | Acme  1:02:10\nI sail.\n".into()),
        ("vtt", "WEBVTT\n\n1\n00:00:01.000 --> 00:00:04.000\n<v Ada>I row</v>\n\n2\n00:00:05.000 --> 00:00:06.000\nBo: I sail\n".into()),
        ("mbox", "From a@example.org Tue Feb 13 10:00:00 2024\nFrom: Ada <a@example.org>\nDate: Tue, 13 Feb 2024 10:00:00 +0100\nSubject: =?utf-8?Q?Bo=C3=A9?=\n\nI row\n\nOn 12 Feb 2024, Bo wrote:\n> Do you?\n".into()),
        ("json", r#"[{"conversation_id":"c","create_time":1704103200.5,"current_node":"1","mapping":{"0":{"parent":null},"1":{"parent":"0","message":{"id":"m","author":{"role":"user"},"create_time":1704103200,"content":{"content_type":"text","parts":["I row"]}}}}}]"#.into()),
        ("json", r#"[{"uuid":"c","created_at":"2024-01-01T10:00:00Z","chat_messages":[{"uuid":"m","sender":"human","created_at":"2024-01-01T10:00:00Z","text":"I row","content":[{"type":"text","text":"I row"}]}]}]"#.into()),
        ("json", r#"{"count":1,"results":[{"memory":"Rows","user_id":"ada","expiration_date":"2999-01-31","metadata":{"a":[1]}}]}"#.into()),
    ];
    let splinters = ["", "\n", "0", "1", "-", ":", "é", "\"", "<", "99999999999999999999", "1e308", "null"];
    let (app, mut rng) = (App::stopped(), fastrand::Rng::with_seed(20));
    let rounds: usize = std::env::var("FUZZ_ROUNDS").map_or(300, |rounds| rounds.parse().unwrap());
    for (round, (ending, sample)) in samples.iter().cycle().take(rounds).enumerate() {
        let mut text = sample.clone();
        for _ in 0..rng.usize(1..4) {
            let start = text.floor_char_boundary(rng.usize(..text.len()));
            let end = text.ceil_char_boundary(text.len().min(start + rng.usize(..4)));
            text.replace_range(start..end, splinters[rng.usize(..splinters.len())]);
        }
        write(&app, &format!("in/{round}.{ending}"), text);
    }
    let output = app.command().args(["ingest", "in", "--user", "ada", "--dry-run"]).output().unwrap();
    let printed = String::from_utf8_lossy(&[output.stdout, output.stderr].concat()).into_owned();
    assert_eq!(output.status.code(), Some(1), "{printed}");
    assert_holds(&printed, ".json: is not JSON");
    assert_lacks(&printed, "panicked");
}
