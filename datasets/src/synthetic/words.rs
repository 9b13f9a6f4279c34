//! The vocabulary that generated rules and traffic share, so that patterns often nearly match.

pub(super) const WORDS: &str = "\
    about account action admin api app archive article assets auth banner blog body browser \
    button cache cart category check class client code color comment common config contact \
    content cookie count data date default detail display document domain download edit element \
    email error event file filter footer form frame function gallery group header help home host \
    image index info input item key label language layout library link list load location login \
    main media member menu message method mobile module name network news number object option \
    order page panel password path photo player plugin post print product profile public query \
    report request result return script search section select server service session setup share \
    shop site size source static status store string style submit support system table template \
    text theme time title token track type update upload user value version video view web widget \
    window the of and to in is for with that on by this from at as are be or it new more all";

pub(super) const EXTENSIONS: [&str; 8] = [
    ".html", ".php", ".js", ".css", ".png", ".jpg", ".asp", ".cgi",
];

pub(super) const MARKUP: [&str; 16] = [
    " ",
    " ",
    " ",
    " ",
    " ",
    ", ",
    ". ",
    "\n",
    "=\"",
    "\">",
    "</a>",
    "<div class=\"",
    "</div>\n",
    "<a href=\"/",
    "();",
    "/",
];

pub(super) const REQUEST_HEADERS: [&str; 8] = [
    "User-Agent: Mozilla/5.0 (X11; Linux x86_64) Gecko/20100101\r\n",
    "Accept: text/html,application/xhtml+xml,*/*;q=0.8\r\n",
    "Accept-Language: en-US,en;q=0.5\r\n",
    "Accept-Encoding: gzip, deflate\r\n",
    "Referer: http://www.example.org/\r\n",
    "Cache-Control: max-age=0\r\n",
    "Pragma: no-cache\r\n",
    "Connection: keep-alive\r\n",
];

/// Beginnings that many rules have in common.
pub(super) const STEMS: [&str; 16] = [
    "GET /",
    "POST /",
    "User-Agent: ",
    "Host: ",
    "Cookie: ",
    "Content-Type: ",
    "Referer: http://",
    "/cgi-bin/",
    "/admin/",
    "/index.php?",
    "<script",
    "<object ",
    "document.",
    "SELECT ",
    "\r\n",
    "%2e%2e/",
];

pub(super) fn words() -> Vec<&'static [u8]> {
    WORDS.split(' ').map(str::as_bytes).collect()
}
