use super::*;

fn check(source: &str, expected: &[&str]) {
    let voices = turns(source, 1).iter().flat_map(Turn::voices).collect::<Vec<_>>();
    let shown = voices.iter().map(|(voice, turn)| {
        format!("{} {voice:?} {}: {}", turn.lines[0], turn.speaker(), text::one_line(&turn.text))
    });
    assert_eq!(shown.collect::<Vec<_>>(), expected);
}

#[test]
fn labels_inside_an_assistants_turn_are_not_speakers() {
    check(
        "hello\n**User:** hi\nNote: mine\nAssistant: a plan\nNote: you fence\nHotel: Ritz\nUSER: ok",
        &[
            "1 Person User: hello",
            "2 Person User: hi Note: mine",
            "4 Machine Assistant: a plan Note: you fence Hotel: Ritz",
            "7 Person User: ok",
        ],
    );
}

#[test]
fn a_ticket_is_no_mail_and_a_note_has_no_system_turn() {
    check(
        "Assistant: booked\nFrom: London\nTo: Paris\nUser: ok",
        &["1 Machine Assistant: booked From: London To: Paris", "4 Person User: ok"],
    );
    check("Laptop\nSystem: Linux\nModel: X1", &["1 Person User: Laptop System: Linux Model: X1"]);
}

#[test]
fn named_people_are_speakers() {
    check(
        "[10:02] Ana María: hola\nAssistant: hi\nTom (Sales): see https://x.org\nThe plan is: wait\n小明：你好",
        &[
            "1 Person Ana María: hola",
            "2 Machine Assistant: hi",
            "3 Person Tom: see https://x.org The plan is: wait",
            "5 Person 小明: 你好",
        ],
    );
}

#[test]
fn mail_keeps_quoted_text_apart() {
    check(
        "From: \"Jo Ek\" <jo@example.org>\nSubject: Price\n\nTotal: 40\n> It is 30\nBye\n\
         -----Original Message-----\nFrom: Al\nSent: Monday\nIt is 20",
        &[
            "2 Person Jo Ek: Subject: Price Total: 40",
            "5 Quoted Jo Ek: > It is 30",
            "6 Person Jo Ek: Bye",
            "7 Quoted Jo Ek: -----Original Message----- From: Al Sent: Monday It is 20",
        ],
    );
}

#[test]
fn cues_of_one_speaker_are_joined() {
    check(
        "WEBVTT\n\nNOTE ours\n\n1\n00:01.000 --> 00:02.000\n<v Jo>I moved</v>\n\n00:02.000 --> 00:03.000\n\
         <v Jo>to <b>Oslo</b></v>\n\n3\n00:00:04,000 --> 00:00:05,000\nAl: Nice",
        &["7 Person Jo: I moved to Oslo", "14 Person Al: Nice"],
    );
}

#[test]
fn recalled_memory_is_nobodys_words() {
    check(
        "User: <recalled_memory>\nJo: old news\n</recalled_memory> hi <recalled_memory> there",
        &["2 Inserted User: Jo: old news", "3 Person User: hi <recalled_memory> there"],
    );
}

#[test]
fn words_with_no_name_do_not_go_to_the_speaker_before() {
    check(
        "Jo Ek  0:01\nHi\n\n0:21\nI grow apples",
        &["2 Person Jo Ek: Hi", "5 Person Unknown speaker: I grow apples"],
    );
    let cues = |first, second| {
        format!("WEBVTT\n\n00:01.000 --> 00:02.000\n{first}\n\n00:02.000 --> 00:03.000\n{second}")
    };
    check(&cues("Jo Ek: Hi.", "I row."), &["4 Person Jo Ek: Hi.", "7 Person Unknown speaker: I row."]);
    check(
        &cues("(Jos&#233;)\nHi.\n-\n(Tom Lee)\nI have a cat", "and a dog."),
        &["5 Person José: Hi.", "8 Person Tom Lee: I have a cat and a dog."],
    );
    check("2025-03-11 10:02:08 From Tom Lee to Everyone:\n\tI row", &["2 Person Tom Lee: I row"]);
}

#[test]
fn subtitles_that_name_nobody_are_not_the_users() {
    let srt = "1\n00:00:01,000 --> 00:00:02,000\nI keep bees\n\n2\n00:00:02,000 --> 00:00:03,000\nin Ghent.";
    check(srt, &["3 Person Unknown speaker: I keep bees in Ghent."]);
    check(
        &format!("I heard this today.\n\n{srt}"),
        &["1 Person User: I heard this today.", "5 Person Unknown speaker: I keep bees in Ghent."],
    );
    check("0:00:01.000,0:00:02.000\nI keep bees", &["2 Person Unknown speaker: I keep bees"]);
    check(
        "WEBVTT\n\n00:01.000 --> 00:02.000\nI keep bees.\n\n00:02.000 --> 00:03.000\n<v Jo>Do you?",
        &["4 Person Unknown speaker: I keep bees.", "7 Person Jo: Do you?"],
    );
}

#[test]
fn a_timed_chat_keeps_its_roles_and_its_words() {
    check(
        "[2025-03-04 10:00] Human: node.js (latest)\n[2025-03-04 10:01] AI: <script src=x>\n[2025-03-04 10:02] Ai: <Media omitted>",
        &["1 Person User: node.js (latest)", "2 Machine Assistant: <script src=x>"],
    );
}

#[test]
fn diaries_and_notes_are_no_chats_meetings_or_mail() {
    for note in [
        "2025-03-05 10:00 - Bought a kayak\n2025-03-06 10:00 - Rowed\n2025-03-07 10:00 - Idea: a pond",
        "Trip\n08:15:00 Depart: Lisbon\nIt was fine",
        "[10:02] Went rowing\nIt was fine\n[12:00] Lunch\nSoup",
        "[09:00] Call with Tom\nI quit\n[12:30] Lunch at Lupo\nSoup",
        "Team Sync  9:30\nI promised a draft",
        "Porto Half  1:52:10\nIt was hot",
        "---\nfrom: Lisbon\nto: Porto\n---\nIt was fine",
    ] {
        assert_eq!(Layout::of(note), Layout::Free, "{note}");
    }
}

#[test]
fn what_was_copied_out_of_teams_or_saved_by_webex_keeps_its_speakers() {
    check(
        "JE\n\nJo Ek\n0 minutes 3 seconds0:03\nJo Ek\u{a0}0 minutes 3 seconds\nIt takes 5 minutes\nRP\n\nPatel, Raj\n\
         1 hour 2 minutes1:02:00\nPatel, Raj 1 hour 2 minutes\nI row",
        &["6 Person Jo Ek: It takes 5 minutes", "12 Person Patel, Raj: I row"],
    );
    let chat = "[3/14/2025 10:02 AM] Jo Ek\nHi\n\n[3/14/2025 10:03 AM] Raj Patel\nI row";
    check(chat, &["2 Person Jo Ek: Hi", "5 Person Raj Patel: I row"]);
    assert_eq!(date(chat, None), Ok(NaiveDate::from_ymd_opt(2025, 3, 14)));
    check(
        "WEBVTT\n\n1 \"Jo Ek\" (11)\n00:01.000 --> 00:02.000\nHi\n\n2 \"Raj\" (12)\n00:02.000 --> 00:03.000\nI row",
        &["5 Person Jo Ek: Hi", "9 Person Raj: I row"],
    );
    check("![](media/1.png)**Jo Ek** 0:03\nHi", &["2 Person Jo Ek: Hi"]);
}

#[test]
fn a_reaction_or_a_reply_in_zoom_does_not_take_over_the_words_that_it_is_to() {
    check(
        "10:02:01 Von Jo Ek an Alle:\n\tI am moving to Ghent in May\n10:02:02 From Al to Everyone:\n\tReacted to \"I am ill\" with 😮\n\
         10:02:03 Von Al an Alle:\n\tAntworten auf \"I am moving to Ghent...\"\n\tWhen?",
        &["2 Person Jo Ek: I am moving to Ghent in May", "7 Person Al: When?"],
    );
    let own = "My doctor said \"you need to stop running...\" so I quit";
    check(&format!("10:02:01 From Jo to Everyone:\n{own}"), &[&format!("2 Person Jo: {own}")]);
}

#[test]
fn a_ticket_in_a_mail_is_no_second_mail() {
    check(
        "From: Jo\nSubject: Trip\n\nFrom: London\nTo: Lisbon\nI fly",
        &["2 Person Jo: Subject: Trip From: London To: Lisbon I fly"],
    );
}
