"""A stand-in for OpenAlex, arXiv and a publisher, on a loopback port. Its papers are made up."""

import functools
import json
import threading
from contextlib import contextmanager, suppress
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import parse_qsl, urlsplit
from xml.sax.saxutils import escape

import typst

FILLER = "The weather on that day was mild, and nobody kept a record of it. " * 12
DOI_KEY, ARXIV_KEY = "doi:10.5555/toy.1", "arxiv:2101.00001"


@functools.cache
def pdf(*pages, title="", author=""):
    """A real PDF, with one text on each page."""
    about = f"#set document(title: {json.dumps(title)}, author: {json.dumps(author)})\n"
    body = "\n#pagebreak()\n".join(f"#{json.dumps(page, ensure_ascii=False)}" for page in pages)
    return typst.compile((about + body).encode(), ignore_system_fonts=True)


def work(title="Descent <i>lowers</i> the excess", doi="10.5555/TOY.1", pdf_url=None, abstract="We descend."):
    return {
        "doi": doi and f"https://doi.org/{doi}",
        "title": title,
        "publication_year": 2019,
        "authorships": [{"author": {"display_name": name}} for name in ("Test Authör", "Second Tester")],
        "primary_location": {"source": {"display_name": "Journal of Toys & Games"}},
        "best_oa_location": pdf_url and {"pdf_url": pdf_url},
        "abstract_inverted_index": {word: [place] for place, word in enumerate(abstract.split())},
    }


def entry(link="http://arxiv.org/abs/2101.00001v2", pdf_url="", doi="", summary="Annealing is slow."):
    return (
        f"<entry><id>{link}</id><title>Annealing\n  the excess</title><summary>{escape(summary)}</summary>"
        "<updated>2021-02-01T00:00:00Z</updated><published>2021-01-01T00:00:00Z</published>"
        "<author><name>Sample Writer</name></author>"
        + (f'<link title="pdf" href="{pdf_url}" rel="related"/>' if pdf_url else "")
        + (f"<arxiv:doi>{doi}</arxiv:doi>" if doi else "")
        + "</entry>"
    )


def feed(entries, total=None):
    return (
        '<?xml version="1.0" encoding="UTF-8"?><feed xmlns="http://www.w3.org/2005/Atom" '
        'xmlns:arxiv="http://arxiv.org/schemas/atom" xmlns:opensearch="http://a9.com/-/spec/opensearch/1.1/">'
        f"<opensearch:totalResults>{total or len(entries)}</opensearch:totalResults>{''.join(entries)}</feed>"
    ).encode()


class Catalogue(ThreadingHTTPServer):
    def __init__(self):
        super().__init__(("127.0.0.1", 0), _Handler)
        self.url = f"http://127.0.0.1:{self.server_port}"
        self.works, self.entries = [work()], [entry()]
        self.requests = []
        self.next = {}
        """By path, replies that go before the usual one. Each is (status, headers, body), or "hang"."""
        self.closing = threading.Event()

    def table(self, *sources, more=""):
        """Both addresses are always set, so that no test can reach a real service."""
        return (
            f'[literature]\nsources = {json.dumps(sources)}\nopenalex_url = "{self.url}"\n'
            f'arxiv_url = "{self.url}/api/query"\narxiv_delay_seconds = 0\n{more}\n'
        )

    def asked(self, path):
        return [query for each, query, _ in self.requests if each == path]

    def reply(self, path):
        if self.next.get(path):
            return self.next[path].pop(0)
        if path == "/works":
            return 200, {}, json.dumps({"meta": {"count": len(self.works)}, "results": self.works}).encode()
        if path == "/api/query":
            return 200, {}, feed(self.entries)
        if path == "/open.pdf":
            return 200, {}, pdf(FILLER, FILLER, "The excess falls fastest with a cooling rate of 0.97.")
        return 404, {}, b"Not here."


class _Handler(BaseHTTPRequestHandler):
    def do_GET(self):
        parts = urlsplit(self.path)
        self.server.requests.append((parts.path, dict(parse_qsl(parts.query)), self.headers))
        reply = self.server.reply(parts.path)
        if reply == "hang":
            self.server.closing.wait()
            return
        status, headers, body = reply
        with suppress(OSError):
            self.send_response(status)
            for name, value in {"Content-Length": len(body), **headers}.items():
                self.send_header(name, str(value))
            self.end_headers()
            self.wfile.write(body)

    def log_message(self, *arguments):
        pass


@contextmanager
def serving():
    with Catalogue() as server:
        threading.Thread(target=server.serve_forever, args=[0.01], daemon=True).start()
        try:
            yield server
        finally:
            server.closing.set()
            server.shutdown()
