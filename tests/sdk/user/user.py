import wholetrace

shop = wholetrace.Provider("user")
with shop.span("checkout", items=3):
    shop.event("paid", amount=9.5, by="cärd", big=2**70, debt=-1, ok=True, tip=None)
shop.counter("load", 0.75)
wholetrace.Provider("other").event("unwanted")
