"""A middleware that keeps the visitor's region in a thread-local, as tenant packages do."""

import threading

current = threading.local()


def remember_region(get_response):
    def middleware(request):
        current.region = request.COOKIES.get("region")
        try:
            return get_response(request)
        finally:
            current.region = None

    return middleware
