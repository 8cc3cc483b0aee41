"""A stand-in for gh, with one repository. It keeps its pull requests in github.json, beside its launcher."""

import json
import os
import signal
import sys
from pathlib import Path

PAGE = 2
path, arguments = Path(sys.argv[1]), sys.argv[2:]
github = json.loads(path.read_text(encoding="utf-8"))


def option(name):
    return arguments[arguments.index(name) + 1]


def named(name):
    return next(each for each in github["pulls"] if name in (each["url"], each["branch"]))


github["calls"].append(arguments)
trouble = github["trouble"].pop(" ".join(arguments[:2]), None)
match arguments:
    case _ if trouble == "refuse":
        print("HTTP 502", file=sys.stderr)
    case _ if trouble == "babble":
        print("<html>")
    case ["pr", "create", *_]:
        url = f"https://forge.example.org/team/project/pull/{len(github['pulls']) + 1}"
        pull = {"url": url, "branch": option("--head"), "state": "OPEN", "body": option("--body")}
        github["pulls"].append(pull | {"comments": [], "reviews": [], "inline": []})
        print(url)
    case ["pr", "view", name, "--json", fields]:
        print(json.dumps({field: named(name)[field] for field in fields.split(",")}))
    case ["pr", "comment", name, "--body", body]:
        comment = {"author": {"login": "owner"}, "authorAssociation": "OWNER", "viewerDidAuthor": True}
        named(name)["comments"].append(comment | {"id": f"IC_{len(github['calls'])}", "body": body})
    case ["api", endpoint, "--paginate"]:
        url = endpoint.replace("repos", f"https://{os.environ['GH_HOST']}").replace("/pulls/", "/pull/")
        inline = named(url.removesuffix("/comments"))["inline"]
        for start in range(0, len(inline) or 1, PAGE):
            print(json.dumps(inline[start : start + PAGE]), end="")
    case _:
        sys.exit(f"unknown command: {arguments}")
path.write_text(json.dumps(github), encoding="utf-8")
if trouble == "kill":
    os.kill(os.getppid(), signal.SIGKILL)
sys.exit(1 if trouble in ("refuse", "lose the answer") else 0)
