//! Invented credentials are put together here from pieces, so that this file holds none that a scanner would report.

use super::*;

fn masked(text: &str) -> String {
    Masker::new(true).masked(text)
}

fn random(length: usize) -> String {
    "q7Lw2Zx9Kd4Vb8Nm".chars().cycle().take(length).collect()
}

/// `@@` in the text stands for the secret.
#[track_caller]
fn assert_masks(text: &str, secret: &str) {
    let expected = text.replace("@@", MASK);
    assert_eq!(masked(&text.replace("@@", secret)), expected);
    assert_eq!(masked(&expected), expected);
}

#[test]
fn tokens_are_known_by_their_shape() {
    let tokens = [
        format!("gh{}_{}", "p", random(36)),
        format!("github_{}_{}_{}", "pat", random(22), random(59)),
        format!("s{}-ant-api03-{}-{}", "k", random(40), random(40)),
        format!("s{}-or-v1-{}", "k", "0f".repeat(32)),
        format!("s{}_live_{}", "k", random(24)),
        format!("xo{}-1234567890-1234567890-{}", "xb", random(24)),
        format!("AK{}{}", "IA", random(16).to_uppercase()),
        format!("AI{}{}", "za", random(35)),
        format!("ey{0}{1}.ey{0}{1}.{1}", "J", random(20)),
        format!("dm_{}", "0f".repeat(32)),
    ];
    for token in tokens {
        for text in ["@@", "Use @@.", "钥匙@@好", r#"{"log": "a\n@@"}"#, "https://@@@example.org", "KEY='@@'"]
        {
            assert_masks(&text.replace("@@@", "@@ @"), &token);
        }
    }
}

#[test]
fn a_private_key_goes_whole_or_as_far_as_it_was_pasted() {
    let fence = |word: &str, kind: &str| format!("-----{word} {kind}PRIVATE {}-----", "KEY");
    for (kind, line_end) in [("", "\n"), ("RSA ", "\r\n"), ("OPENSSH ", "\\n"), ("EC ", " "), ("", "\n> ")] {
        let begun = [fence("BEGIN", kind), random(64), random(64)].join(line_end);
        assert_masks(
            "Here: @@\nWhy does it fail?",
            &format!("{begun}{line_end}AQ=={line_end}{}", fence("END", kind)),
        );
        assert_masks("Here: @@\nWhy does it fail?", &begun);
    }
    let talk = format!("It starts with {} and ends with {}.", fence("BEGIN", ""), fence("END", ""));
    assert_eq!(masked(&talk), talk);
}

#[test]
fn a_password_in_an_address_or_a_command_goes() {
    for password in
        ["tr0ub4dor", "supersecret", "p@ss!w0rd", "a/b+c9", "12345", "p@ss/w0rd", "a/b@c.d", "a/b@c/d@e"]
    {
        for text in ["postgres://ada:{}@db.example.org:5432/app", "redis://:{}@cache", "curl -s -u ada:{} x"]
        {
            let (given, expected) = (text.replace("{}", password), text.replace("{}", MASK));
            assert_eq!([masked(&given), masked(&expected)], [expected.as_str(); 2]);
        }
    }
    assert_eq!(
        masked("git+https://ada:tr0ub4dor@example.org/repo@main redis://:hunter22@a/0,redis://:hunter23@b/0"),
        format!("git+https://ada:{MASK}@example.org/repo@main redis://:{MASK}@a/0,redis://:{MASK}@b/0")
    );
}

#[test]
fn a_value_is_known_by_its_label() {
    for password in [
        "tr0ub4dor&3",
        "monkey",
        "Winter.Is.Coming",
        "$ecret123abc",
        "correct horse battery staple",
        "Zürich2024!",
    ] {
        for text in [
            "my password is @@",
            "My Wi-Fi password is @@. Keep it safe",
            "The password for the router is \"@@\", I think",
            "I changed my password to @@",
            "Password: @@\nUser: ada",
            "DB_PASSWORD=@@",
            r#"{"user": "ada", "password": "@@"}"#,
            "Mein Passwort ist @@",
        ] {
            assert_masks(text, password);
        }
    }
    for text in [
        "Log in with password @@ please",
        "@@ is my password.",
        "login ada, pass: @@",
        "the password I use is actually @@",
        "mysql -u root -p@@ shop",
        "<password>@@</password>",
        "我的密码是@@。",
        "my password is:\n@@",
        "Server=db;Pwd=@@;Port=1",
    ] {
        assert_masks(text, "hunter22");
    }
    for text in [
        "my API key is @@",
        "aws_secret_access_key = @@",
        "https://example.org/?token=@@&page=2",
        "Bearer @@",
        "MAILER_KEY=@@",
    ] {
        assert_masks(text, &random(40));
        assert_masks(text, &random(900));
    }
    assert_masks("My PIN is @@.", "4821");
}

#[test]
fn a_password_that_looks_like_code_or_a_remark_goes() {
    for password in ["Xy7(kL9pq", "aB3[x9Qz!", "k8<Lm2#pQ", "correct_horse_battery", "swordfish"] {
        assert_masks("export DB_PASSWORD=@@ && run", password);
    }
    for password in ["[Xk9!mQ2z", "MyPassword", "ab\"cd12!x", "Sterling", "sunshine"] {
        assert_masks("My password is @@ can you remember it", password);
    }
    assert_masks("My PIN code is @@", "4821");
    assert_masks("Cookie: theme=dark; sessionid=@@", &random(32));
    for text in [
        "My password used to be @@ and now it is @@",
        "define('DB_PASSWORD', '@@');",
        "| Password | @@ |",
        "PGPASSWORD=@@ psql -h db",
    ] {
        assert_masks(text, "Hx72kkp9");
    }
}

#[test]
fn ids_hashes_code_and_talk_about_passwords_stay() {
    for text in [
        "commit 9d24d0c5e1f0a7b3c2d4e6f8091a2b3c4d5e6f70, order 550e8400-e29b-41d4-a716-446655440000",
        "sha256: e3b0c44298fc1c149afbf4c8996fb92427ae41e4649b934ca495991b7852b855",
        "pip install sk-learn-model-selection-tools; see task-0123456789abcdef0123456789",
        "ssh://git@example.org:22/a, http://localhost:8080/@ada, postgres://user:password@host, amqp://u:${PW}@host",
        "password = request.form['password']",
        "password = hashed\npassword: str\npassword: Option<String>,\nlogin(password=given, token=self.token)",
        "const token = await getToken2FromServer();\napi_key = os.environ[\"API_KEY\"]",
        "API_KEY=your_api_key_here\nDB_PASSWORD=\nPORT=8080\nPASSWORD=${DB_PASSWORD}\nPWD=/home/ada2",
        "password = input(\"Password: \") + other(\"x\")",
        "self.password = password1\neos_token = tokenizer2.eos_token_id2\npassword VARCHAR(255) NOT NULL",
        "fastcgi_pass php:9000; CACHE_KEY=q7Lw2Zx9Kd4Vb8Nmq7Lw",
        "User: My boarding pass is AB1234. Change the password to continue.",
        "password: SecretStr\npassword: hashedPw,\nMy password is overdue.",
        "Mi contraseña es demasiado corta. The pin is 1500 mm long. Forgot password: https://example.org/reset",
        "nextPageToken: q7Lw2Zx9Kd4Vb8Nmq7Lw",
        "My password is too weak. My password is expired. My password is stored in 1Password. My password is wrong!",
        "A strong password is paramount. The password is 12 characters long. The password is case-sensitive.",
        "I forgot my password to the bank. The secret is patience. The rolling pin is marble.",
    ] {
        assert_eq!(masked(text), text);
    }
}

#[test]
fn json_is_masked_by_its_field_names_too() {
    let mut json =
        serde_json::json!({"login": {"password": "swordfish", "user": "ada"}, "notes": ["pw: hunter22"]});
    let mut masker = Masker::new(true);
    masker.mask_field("", &mut json);
    assert_eq!(
        json,
        serde_json::json!({"login": {"password": MASK, "user": "ada"}, "notes": [format!("pw: {MASK}")]})
    );
    assert_eq!(masker.count(), 2);
}

#[test]
fn any_mix_of_labels_and_values_is_masked_once_and_for_all() {
    let pieces = [
        "password",
        "token",
        "PIN",
        " is ",
        " is my ",
        "=",
        ": ",
        " ",
        "\n",
        "\"",
        "'",
        "é",
        "密码",
        "hunter22",
        "1234",
        "swordfish",
        "://a:",
        "@h",
        ".",
        "q7Lw2Zx9Kd4Vb8Nm",
        MASK,
    ];
    let mut rng = fastrand::Rng::with_seed(1);
    for _ in 0..5000 {
        let text: String = (0..rng.usize(1..9)).map(|_| pieces[rng.usize(..pieces.len())]).collect();
        let once = masked(&text);
        assert_eq!(masked(&once), once, "{text:?}");
    }
}
