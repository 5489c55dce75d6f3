import pytest

SHOP = {
    "shop/__init__.py": "",
    "shop/main.py": """
        import hashlib, hmac, time
        from contextlib import asynccontextmanager
        from fastapi import Depends, FastAPI, Form, Header, HTTPException
        from sqlalchemy import ForeignKey, select
        from sqlalchemy.ext.asyncio import async_sessionmaker, create_async_engine
        from sqlalchemy.orm import DeclarativeBase, Mapped, mapped_column

        engine = create_async_engine("sqlite+aiosqlite:///../outside/live.db")
        sessions = async_sessionmaker(engine, expire_on_commit=False)

        class Base(DeclarativeBase):
            pass

        class User(Base):
            __tablename__ = "user"
            id: Mapped[int] = mapped_column(primary_key=True)
            name: Mapped[str]

        class Order(Base):
            __tablename__ = "order"
            id: Mapped[int] = mapped_column(primary_key=True)
            user_id: Mapped[int] = mapped_column(ForeignKey("user.id"))
            item: Mapped[str]

        @asynccontextmanager
        async def lifespan(app):
            async with engine.begin() as connection:
                await connection.run_sync(Base.metadata.create_all)
            yield

        app = FastAPI(lifespan=lifespan)

        async def session():
            async with sessions() as db:
                yield db

        def sign(text):
            return hmac.new(b"salt", text.encode(), hashlib.sha256).hexdigest()

        async def current_user(authorization: str = Header(""), db=Depends(session)):
            claims, _, signature = authorization.removeprefix("Bearer ").rpartition(".")
            if signature != sign(claims):
                raise HTTPException(401, "sign in first")
            return await db.get(User, int(claims.partition(".")[0]))

        @app.post("/token")
        async def token(name: str = Form(), db=Depends(session)):
            user = await db.scalar(select(User).filter_by(name=name)) or User(name=name)
            db.add(user)
            await db.commit()
            claims = f"{user.id}.{int(time.time())}"
            return {"access_token": f"{claims}.{sign(claims)}"}

        @app.post("/orders", status_code=201)
        async def order(item: str, user=Depends(current_user), db=Depends(session)):
            db.add(Order(user_id=user.id, item=item))
            await db.commit()

        @app.get("/orders")
        async def orders(user=Depends(current_user), db=Depends(session)):
            return list(await db.scalars(select(Order.item).where(Order.user_id == user.id)))
    """,
}


@pytest.mark.slow
def test_a_token_is_got_anew_and_a_row_that_the_query_left_out_stays(service):
    tokens = service.write(SHOP).visit("""
        from concurrent.futures import ThreadPoolExecutor
        with serving("-m", "uvicorn", "shop.main:app", "--port=PORT") as port:
            ask = Browser(port)
            tokens = [ask("POST", "/token", form={"name": name})["access_token"] for name in ("ada", "bob")]
            ask("GET", "/orders", 401)
            for token, item in zip(tokens, ("tea", "jam")):
                ask("POST", f"/orders?item={item}", 201, Authorization=f"Bearer {token}")
            with ThreadPoolExecutor() as threads:
                found = threads.map(lambda token: ask("GET", "/orders", Authorization=f"Bearer {token}"), tokens)
            assert list(found) == [["tea"], ["jam"]]
        print(*tokens)
    """)

    service.generate()

    assert not [token for token in tokens.stdout.split() if token in service.everything()]
    assert "f'Bearer {access_token}'" in service.test_named("tests/test_shop_requests.py", "test_post_order")
    service.hand_over().pytest()
    assert not service.survivors(
        service.pytest,
        ("shop/main.py", ".where(Order.user_id == user.id)", ""),
        ("shop/main.py", "signature != sign(claims)", "False"),
        ("shop/main.py", "item=item", "item=item.upper()"),
    )
