"""FastAPI and SQLAlchemy."""

from fastapi import FastAPI, HTTPException
from pricing import DATABASE, quote
from pydantic import BaseModel
from sqlalchemy import create_engine
from sqlalchemy.orm import DeclarativeBase, Mapped, Session, mapped_column

app = FastAPI()
engine = create_engine(f"sqlite:///{DATABASE}")


class Base(DeclarativeBase):
    pass


class Product(Base):
    __tablename__ = "product"
    id: Mapped[int] = mapped_column(primary_key=True)
    name: Mapped[str]
    cents: Mapped[int]


class Order(BaseModel):
    quantity: int


@app.api_route("/products/{number}", methods=["GET", "POST"])
async def product(number: int, order: Order | None = None) -> dict[str, object]:
    with Session(engine) as db:
        if (found := db.get(Product, number)) is None:
            raise HTTPException(404)
        return quote(found.name, found.cents, order.quantity if order else 1)
