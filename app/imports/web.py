"""The body of every import's route."""

from fastapi import Request
from fastapi.concurrency import run_in_threadpool

from app.accounts.access import Caller
from app.core.web import bodies
from app.imports import service
from app.imports.service import File, Importer, Options, Summary


async def receive(
    caller: Caller, request: Request, importer: Importer[Options, File, Summary], options: Options
) -> Summary:
    def run(data: bytes) -> Summary:
        read = service.read(caller.site, importer, data, options)
        if options.preview:
            return read.preview(caller.site)
        with caller.write() as db:
            return read.save(db)

    return await run_in_threadpool(run, await bodies.receive_bytes(request, importer.max_bytes))
