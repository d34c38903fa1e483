"""Routes to list, add and replace the vouchers of a refund or a recharge."""

from collections.abc import Callable
from typing import Annotated, Any

from fastapi import APIRouter, Depends, Path, UploadFile
from pydantic import BaseModel

from exportgate.web import (
    CurrentCaller,
    CurrentService,
    form_schema,
    refuse_unread_input,
    uploaded_file,
)
from exportgate_iot import problems
from exportgate_iot.accounts.identity import voucher_permission
from exportgate_iot.attachments import Vouchers, clean_name
from exportgate_iot.constants import Business

_MAX_BYTES = 20 * 1024 * 1024

# Saves the upload and returns the attachment's columns.
_SaveFile = Callable[[], dict[str, Any]]


class Voucher(BaseModel):
    ref: str
    file_name: str | None
    state: str


def voucher_router(vouchers: Vouchers, list_path: str, business: Business) -> APIRouter:
    router = APIRouter(
        prefix=list_path + "/{record_id}/vouchers",
        tags=["Vouchers"],
        dependencies=[Depends(refuse_unread_input)],
    )

    def visible_record(
        record_id: Annotated[int, Path(ge=0, lt=1 << 62)],
        caller: CurrentCaller,
        service: CurrentService,
    ) -> int:
        if not service.lists.can_see(caller, business, [record_id]):
            raise problems.RECORD_NOT_FOUND()
        return record_id

    def editable_record(
        record_id: Annotated[int, Depends(visible_record)], caller: CurrentCaller
    ) -> int:
        caller.account.require(voucher_permission(business))
        return record_id

    def file_saver(
        # Listed first, so that access is checked before the upload is read.
        _checked_first: Annotated[int, Depends(editable_record)],
        upload: Annotated[UploadFile, Depends(uploaded_file(_MAX_BYTES))],
        caller: CurrentCaller,
        service: CurrentService,
    ) -> _SaveFile:
        columns = {"file_name": clean_name(upload.filename), "creator_id": int(caller.account.id)}
        return lambda: {"file_key": service.attachment_store.put(upload.file), **columns}

    @router.get("")
    def list_vouchers(
        record_id: Annotated[int, Depends(visible_record)],
    ) -> dict[str, list[Voucher] | None]:
        """The record's current vouchers, oldest first."""
        current = vouchers.current(business, record_id)
        items = [Voucher.model_validate(row, from_attributes=True) for row in current]
        return {"items": items, "next": None}

    @router.post("", status_code=201, openapi_extra=form_schema())
    def add_voucher(
        record_id: Annotated[int, Depends(editable_record)],
        save_file: Annotated[_SaveFile, Depends(file_saver)],
    ) -> Voucher:
        row = vouchers.add(business, record_id, save_file)
        return Voucher.model_validate(row, from_attributes=True)

    @router.put("/{ref}", openapi_extra=form_schema())
    def replace_voucher(
        record_id: Annotated[int, Depends(editable_record)],
        ref: Annotated[str, Path(pattern=r"^[\w-]+$")],
        save_file: Annotated[_SaveFile, Depends(file_saver)],
    ) -> Voucher:
        """The new file gets a new reference. The old one still opens the old file."""
        row = vouchers.add(business, record_id, save_file, replacing=ref)
        return Voucher.model_validate(row, from_attributes=True)

    return router
