"""Channels."""

from fastapi import APIRouter

router = APIRouter()
