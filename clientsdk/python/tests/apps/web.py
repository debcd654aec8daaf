import counter


def application(environ, start_response):
    answer = counter.count() if environ["PATH_INFO"] == "/count" else "alive"
    start_response("200 OK", [])
    return [str(answer).encode()]
