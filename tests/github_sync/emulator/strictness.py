"""What GitHub does and the emulator doesn't: limits, permissions, redirects and lag."""

import json
import re
from dataclasses import dataclass, field, replace

from tests.github_sync.emulator import SEED
from tests.github_sync.emulator.proxy import Request, Response, refusal

TOKENS = json.loads(SEED.read_text())["tokens"]
ACTIONS_REPO = "acme/compiler"
_THREAD = re.compile(r'(\w+): repository\(owner: "(.+?)", name: "(.+?)"\) { issue\(number: (\d+)')
_ISSUE_PATH = re.compile(r"/repos/([^/]+/[^/]+)(?:/issues(?:/(\d+)(/\w+)?)?)?")


@dataclass
class Strictness:
    """A proxy hook. Issues are named `owner/repo#1`."""

    url: str
    moved: dict = field(default_factory=dict)  # Old name to new, of issues or repositories.
    deleted: set = field(default_factory=set)
    forbidden: set = field(default_factory=set)  # They exist, but answer 404.
    unlisted: set = field(default_factory=set)  # Lists and search don't show them yet.
    locked: set = field(default_factory=set)
    extra: dict = field(default_factory=dict)  # Fields that the emulator can't hold.
    duplicates: dict = field(default_factory=dict)  # What GraphQL knows.
    hidden: set = field(default_factory=set)  # Ids of comments.
    closings: dict = field(default_factory=dict)  # GraphQL's fields for what closed an issue.
    timelines: dict = field(default_factory=dict)  # Events to add to the emulator's.
    has_graphql: bool = True
    max_body: int = 65_536

    def __call__(self, request, forward):
        if request.token not in TOKENS:
            return refusal(401, "Bad credentials")
        if request.path == "/graphql":
            return self._graphql(request, forward) if self.has_graphql else forward(request)
        found = _ISSUE_PATH.fullmatch(request.path)
        repo, number, part = found.groups() if found else (None, None, None)
        name = f"{repo}#{number}"
        response = (
            self._redirect(request, repo, name, part)
            or self._refusal(request, repo, name, part)
            or self._ignored(request, forward, part)
            or forward(request)
        )
        if part == "/timeline" and response.status == 200:
            return replace(response, data=[*response.data, *self.timelines.get(name, ())])
        return replace(response, data=self._dressed(response.data))

    def _redirect(self, request, repo, name, part):
        if name in self.moved:
            path = "/repos/" + self.moved[name].replace("#", "/issues/") + (part or "")
            return Response(301, {"message": "Moved Permanently"}, {"location": self.url + path})
        if repo in self.moved:
            location = self.url + request.target.replace(repo, self.moved[repo], 1)
            status = 301 if request.verb == "GET" else 307
            return Response(status, {"message": "Moved Permanently"}, {"location": location})
        return None

    def _refusal(self, request, repo, name, part):
        body = request.body or {}
        foreign = request.path == "/user" or (request.writes and repo != ACTIONS_REPO)
        if request.token == "token-of-actions" and foreign:
            return refusal(403, "Resource not accessible by integration")
        if request.token == "token-read-only" and request.writes:
            return refusal(403, "Resource not accessible by personal access token")
        if name in self.deleted:
            return refusal(410, "This issue was deleted")
        if name in self.forbidden or repo in self.forbidden:
            return refusal(404, "Not Found")
        if name in self.locked and part == "/comments" and request.writes:
            return refusal(403, "Unable to create comment because issue is locked.")
        too_long = request.verb == "POST" and len(body.get("body") or "") > 65_536
        if too_long or len(body.get("title", "")) > 256:
            return refusal(422, "Validation Failed")
        return None

    def _ignored(self, request, forward, part):
        """Answers of 200 that did nothing."""
        if request.verb == "PATCH" and len(request.body.get("body") or "") > self.max_body:
            return forward(Request("GET", request.path, request.token))
        if request.token == "token-without-push" and part in ("/assignees", "/labels"):
            return forward(Request("GET", request.path.removesuffix("/assignees"), request.token))
        return None

    def _dressed(self, data):
        if isinstance(data, list):
            hidden = {*self.unlisted, *self.deleted, *self.moved, *self.forbidden}
            return [self._dressed(item) for item in data if _name_of(item) not in hidden]
        if isinstance(data, dict) and "items" in data:
            return {**data, "items": self._dressed(data["items"])}
        return {**data, **self.extra[_name_of(data)]} if _name_of(data) in self.extra else data

    def _graphql(self, request, forward):
        if asked := _THREAD.findall(request.body["query"]):
            threads = {
                alias: {"issue": self._thread(request.token, forward, f"{owner}/{repo}", number)}
                for alias, owner, repo, number in asked
            }
            return Response(200, {"data": threads})
        if "viewer" in request.body["query"]:
            return Response(200, {"data": {"viewer": {"login": TOKENS[request.token]["login"]}}})
        if asked := re.findall(r"(\w+): issueOrPullRequest\(number: (\d+)", request.body["query"]):
            path = "/repos/{owner}/{name}/issues/".format(**request.body["variables"])
            replies = {a: self(Request("GET", path + n, request.token), forward) for a, n in asked}
            times = {
                alias: {"updatedAt": reply.data["updated_at"]} if reply.status == 200 else None
                for alias, reply in replies.items()
            }
            return Response(200, {"data": {"repository": times}})
        original = self.duplicates.get(
            "{owner}/{name}#{number}".format(**request.body["variables"])
        )
        found = original and {"url": f"{self.url}/{original.replace('#', '/issues/')}"}
        return Response(200, {"data": {"repository": {"issue": {"duplicateOf": found}}}})

    def _thread(self, token, forward, repo, number):
        path = f"/repos/{repo}/issues/{number}/comments?per_page=100"
        comments = [
            {
                "fullDatabaseId": str(comment["id"]),
                "body": comment["body"],
                "createdAt": comment["created_at"],
                "isMinimized": comment["id"] in self.hidden,
                "viewerDidAuthor": (login := comment["user"]["login"]) == TOKENS[token]["login"],
                "author": {
                    "__typename": "Bot" if login.endswith("[bot]") else "User",
                    "login": login.removesuffix("[bot]"),
                },
            }
            for comment in forward(Request("GET", path, token)).data
        ]
        fields = {
            "comments": comments[-10:],
            "timelineItems": [{"closer": None}],
            "closedByPullRequestsReferences": [],
            **self.closings.get(f"{repo}#{number}", {}),
        }
        return {key: {"nodes": nodes} for key, nodes in fields.items()}


def _name_of(data):
    found = isinstance(data, dict) and re.search(r"/repos/(.+)/issues/(\d+)$", data.get("url", ""))
    return f"{found[1]}#{found[2]}" if found else None
