"""A proxy in front of the API that loses replies, as a gateway does when it restarts."""

from contextlib import contextmanager

from werkzeug import Request, Response

from dcsuite_lab.client import browser
from support.loki import serving


@contextmanager
def losing_first_replies(site):
    """The first POST to each path is carried out, and answered with 502. Yield the URL, and the paths of all POSTs."""
    posts = []

    @Request.application
    def proxy(request):
        headers = {name: value for name, value in request.headers if name != "Host"}
        reply = browser().request(request.method, site.api.url + request.full_path, headers=headers, data=request.data)
        if request.method == "POST":
            posts.append(request.path)
        is_lost = request.method == "POST" and posts.count(request.path) == 1
        return Response("Bad Gateway", 502) if is_lost else Response(reply.content, reply.status_code)

    with serving(proxy) as url:
        yield url, posts
