from flask import Flask, redirect, render_template, request
from flask.typing import ResponseReturnValue
from sqlalchemy import select
from sqlalchemy.orm import Session

from bookings.data import Base, Booking, engine
from bookings.prices import price

app = Flask(__name__)
Base.metadata.create_all(engine)


@app.get("/rooms/<room>")
def schedule(room: str) -> ResponseReturnValue:
    with Session(engine) as db:
        bookings = db.scalars(select(Booking).filter_by(room=room).order_by(Booking.hour)).all()
        return render_template("room.html", room=room, bookings=bookings, price=price)


@app.post("/rooms/<room>")
def book(room: str) -> ResponseReturnValue:
    hour = int(request.form["hour"])
    with Session(engine) as db:
        if db.scalar(select(Booking).filter_by(room=room, hour=hour)):
            return "That hour is taken.", 409
        db.add(Booking(room=room, hour=hour, name=request.form["name"]))
        db.commit()
    return redirect(f"/rooms/{room}")
