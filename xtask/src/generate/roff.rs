//! The little of roff that the pages need. In running text, `code` becomes bold and <placeholders> italic.

pub struct Roff(String);

impl Roff {
    pub fn new(title: &str, version: &str) -> Self {
        // A fixed date keeps the pages reproducible.
        let header = format!(".TH {} 1 2027-01-02 \"git-wt {version}\" \"Git Manual\"\n", title.to_uppercase());
        Self(".\\\" Part of git-wt.\n".to_owned() + &header + ".nh\n.ad l\n")
    }

    pub fn section(&mut self, title: &str) {
        self.0 += &format!(".SH {title}\n");
    }

    pub fn subsection(&mut self, title: &str) {
        self.0 += &format!(".SS {}\n", escape(title));
    }

    pub fn paragraphs(&mut self, text: &str) {
        for paragraph in text.split("\n\n").filter(|paragraph| !paragraph.trim().is_empty()) {
            let last = self.0.lines().last().unwrap_or_default();
            if !last.starts_with(".SH") && !last.starts_with(".SS") {
                self.0 += ".PP\n";
            }
            self.text(paragraph);
        }
    }

    pub fn item(&mut self, term: &str, text: &str) {
        self.0 += &format!(".TP\n{}\n", inline(term));
        for (number, paragraph) in text.split("\n\n").enumerate() {
            self.0 += if number > 0 { ".IP\n" } else { "" };
            self.text(paragraph);
        }
    }

    pub fn code(&mut self, lines: &[&str]) {
        self.0 += ".PP\n.RS 4\n.nf\n";
        lines.iter().for_each(|line| self.0 += &format!("{}\n", escape(line)));
        self.0 += ".fi\n.RE\n";
    }

    pub fn finish(self) -> String {
        self.0
    }

    fn text(&mut self, paragraph: &str) {
        let (text, mut column) = (inline(paragraph), 0);
        for word in text.split_whitespace() {
            let separator = if column == 0 {
                ""
            } else if column + word.len() > 76 {
                "\n"
            } else {
                " "
            };
            if separator != " " {
                column = 0;
            }
            let guard = if column == 0 && word.starts_with('.') { "\\&" } else { "" };
            self.0 += &format!("{separator}{guard}{word}");
            column += word.len() + 1;
        }
        self.0 += "\n";
    }
}

fn escape(text: &str) -> String {
    text.replace('\\', "\\e").replace('-', "\\-").replace('\'', "\\(aq")
}

fn inline(text: &str) -> String {
    let part = |(number, part): (usize, &str)| match number % 2 {
        0 => escape(part).replace('<', "\\fI<").replace('>', ">\\fR"),
        _ => format!("\\fB{}\\fR", escape(part)),
    };
    text.split('`').enumerate().map(part).collect()
}
